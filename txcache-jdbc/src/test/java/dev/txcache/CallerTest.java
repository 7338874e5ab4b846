package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.Sql;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Results that have read who is calling. */
class CallerTest {
  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE note (owner text, body text)",
          "INSERT INTO note VALUES ('a', 'a1'), ('b', 'b1')");

  private static final ThreadLocal<Object> USER = new ThreadLocal<>();

  private final AtomicInteger identified = new AtomicInteger();
  private final Probe notes = app.probe(this::ownNotes);

  @BeforeEach
  void identifyCallers() throws SQLException {
    app.source
        .unwrap(Engine.class)
        .identifyCallersBy(
            () -> {
              identified.incrementAndGet();
              return readUser();
            });
  }

  private Object readUser() {
    ThreadState.current().onCallerRead();
    return USER.get();
  }

  private String ownNotes() throws SQLException {
    return Sql.query(app.source, "SELECT body FROM note WHERE owner = ?", "" + readUser());
  }

  private Probe as(Object name, Probe probe) {
    USER.set(name);
    return probe;
  }

  @Test
  void eachCallerHasItsOwnEntryFromTheFirstCall() throws SQLException {
    as("a", notes).loads("a1");
    as("b", notes).loads("b1");
    as(null, notes).loads("");
    app.outside("UPDATE note SET body = 'a2' WHERE owner = 'a'");
    as("b", notes).hits("b1");
    as("a", notes).loads("a2");
  }

  @Test
  void thatPassesOutwardsFromMissesHitsAndExceptions() throws SQLException {
    Probe failing =
        app.probe(
            () -> {
              throw new IllegalStateException(ownNotes());
            });
    Probe aroundMiss = app.probe(app.probe(notes::call)::call);
    Probe aroundHit = app.probe(notes::call);
    Probe aroundFailure = app.probe(() -> catchThrowable(failing::call).getMessage());
    for (Probe outer : new Probe[] {aroundMiss, aroundHit, aroundFailure}) {
      as("a", outer).loads("a1");
      as("b", outer).loads("b1");
      as("a", outer).hits("a1");
    }
    assertThat(notes.runs()).isEqualTo(2);
  }

  @Test
  void aResultThatDidNotReadItIsShared() throws SQLException {
    Probe count = app.probe("SELECT count(*) FROM note");
    as("a", count).loads("2");
    as("b", count).hits("2");
    assertThat(identified).hasValue(0);

    Probe ownIfFew = app.probe(() -> count.call().equals("2") ? ownNotes() : "many");
    as("a", ownIfFew).loads("a1");
    app.outside("INSERT INTO note VALUES ('c', 'c1')");
    as("a", ownIfFew).loads("many");
    as("b", ownIfFew).hits("many");
    app.outside("DELETE FROM note WHERE owner = 'c'");
    as("b", ownIfFew).loads("b1");
    as("a", ownIfFew).loads("a1");
  }

  @Test
  void aWaiterDoesNotGetTheLoadersResult() throws Exception {
    CountDownLatch stalled = new CountDownLatch(1);
    CompletableFuture<Void> resume = new CompletableFuture<>();
    Probe slow =
        app.probe(
            () -> {
              stalled.countDown();
              resume.join();
              return ownNotes();
            });
    FutureTask<String> loader = new FutureTask<>(() -> as("a", slow).call());
    FutureTask<String> waiter = new FutureTask<>(() -> as("b", slow).call());
    Thread waiting = new Thread(waiter);
    new Thread(loader).start();
    stalled.await();
    waiting.start();
    Polls.soon().until(() -> LoadTest.waitsForALoad(waiting));
    resume.complete(null);
    assertThat(loader.get() + waiter.get()).isEqualTo("a1b1");
    as("a", slow).hits("a1");
  }

  @Test
  void theSharedTierServesACallerOnlyItsOwn() throws Exception {
    try (RedisNode tier = new RedisNode("redis")) {
      TxCacheOptions options =
          TxCacheOptions.defaults()
              .withSharedUrl("redis://" + tier.address())
              .withSharedBuild("test")
              .withSharedTimeout(Duration.ofSeconds(10));
      try (App first = new App(app.database, pool -> {}, options);
          App second = new App(app.database, pool -> {}, options)) {
        Probe there = notesOn(first);
        Probe here = notesOn(second);
        as("a", there).loads("a1");
        Polls.soon().until(() -> tier.writes() > 0);
        as("b", here).loads("b1");
        as("a", here).hits("a1");
        assertThat(second.cache.statistics().sharedHits()).isOne();
      }
    }
  }

  private Probe notesOn(App node) throws SQLException {
    node.source.unwrap(Engine.class).identifyCallersBy(USER::get);
    Polls.soon()
        .until(() -> node.cache.problem().isEmpty() && node.cache.sharedTierProblems().isEmpty());
    return node.probe(
        () -> Sql.query(node.source, "SELECT body FROM note WHERE owner = ?", readUser()));
  }

  @Test
  void anIdentityThatChangesOrIsUnfitIsNotCached() throws SQLException {
    Probe switching =
        app.probe(
            () -> {
              Object real = USER.get();
              String others = as("b", notes).call();
              return others + as(real, notes).call();
            });
    as("a", switching).isUncacheable("changes its caller's identity");
    as("b", switching).loads("b1b1");
    as(new Object(), notes).isUncacheable("cannot be made part of a key");
  }
}
