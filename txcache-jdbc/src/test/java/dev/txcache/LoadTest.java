package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** One load per key, and who may wait for it. */
class LoadTest {
  private static final String VALUE = "SELECT v FROM t";

  @RegisterExtension
  final App app = App.with("CREATE TABLE t AS SELECT 100 v", "CREATE TABLE busy (v int)");

  private final CountDownLatch stalled = new CountDownLatch(1);
  private final CompletableFuture<Void> resume = new CompletableFuture<>();
  private final AtomicBoolean isFirst = new AtomicBoolean(true);
  private final List<Thread> threads = new ArrayList<>();

  /** Its first run stalls after it has read. */
  private final Probe slow =
      app.probe(
          () -> {
            String value = Sql.query(app.source, VALUE);
            if (isFirst.getAndSet(false)) {
              stalled.countDown();
              resume.join();
            }
            return value;
          });

  private Future<String> inBackground(Callable<String> call) {
    FutureTask<String> task = new FutureTask<>(call);
    Thread thread = new Thread(task);
    threads.add(thread);
    thread.start();
    return task;
  }

  @AfterEach
  void release() {
    resume.complete(null);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aWriterDoesNotJoinAnOlderLoadAndIsNotOverwrittenByIt(boolean inThisProcess)
      throws Exception {
    Future<String> loader = inBackground(slow::call);
    stalled.await();
    if (inThisProcess) {
      Sql.execute(app.source, "UPDATE t SET v = 200");
    } else {
      app.outside("UPDATE t SET v = 200");
    }
    assertThat(inBackground(slow::call).get(5, TimeUnit.SECONDS)).isEqualTo("200");
    resume.complete(null);
    assertThat(loader.get()).isEqualTo("100");
    slow.hits("200");
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aHundredCallersShareOneLoad(boolean loaderDies) throws Exception {
    Future<String> loader = inBackground(slow::call);
    stalled.await();
    Sql.execute(app.source, "INSERT INTO busy VALUES (1)");
    List<Future<String>> waiters =
        Stream.generate(() -> inBackground(slow::call)).limit(100).toList();
    await().until(() -> threads.stream().skip(1).allMatch(LoadTest::waitsForALoad));
    app.probe("SELECT v + 1 FROM t").loads("101");

    if (loaderDies) {
      resume.completeExceptionally(new IllegalStateException("died"));
      assertThatThrownBy(loader::get).hasRootCauseMessage("died");
    }
    resume.complete(null);
    for (Future<String> waiter : waiters) {
      assertThat(waiter.get()).isEqualTo("100");
    }
    assertThat(slow.runs()).isEqualTo(loaderDies ? 2 : 1);
  }

  @Test
  void oneResultThatCouldNotBeStoredDoesNotEndTheSharing() throws Exception {
    AtomicInteger runs = new AtomicInteger();
    SqlFunction<String, String> query =
        app.cache.function(
            "query",
            sql -> {
              runs.incrementAndGet();
              return sql.equals(VALUE) ? slow.call() : Sql.query(app.source, sql);
            });
    query.apply("SELECT random() FROM t");
    Future<String> loader = inBackground(() -> query.apply(VALUE));
    stalled.await();
    List<Future<String>> waiters =
        Stream.generate(() -> inBackground(() -> query.apply(VALUE))).limit(10).toList();
    await().until(() -> threads.stream().skip(1).allMatch(LoadTest::waitsForALoad));
    resume.complete(null);
    assertThat(loader.get()).isEqualTo("100");
    for (Future<String> waiter : waiters) {
      assertThat(waiter.get()).isEqualTo("100");
    }
    assertThat(runs).hasValue(2);
  }

  static boolean waitsForALoad(Thread thread) {
    return isIn(thread, CountDownLatch.class);
  }

  private static boolean isIn(Thread thread, Class<?> type) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getClassName().equals(type.getName()));
  }

  @Test
  void aRowThatKeepsChangingGetsTwoLoadsAtATime() throws Exception {
    Probe stalling =
        app.probe(
            () -> {
              String value = Sql.query(app.source, VALUE);
              stalled.countDown();
              resume.join();
              return value;
            });
    List<Future<String>> callers = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      Sql.execute(app.source, "UPDATE t SET v = " + i);
      callers.add(inBackground(stalling::call));
      Thread caller = threads.get(i);
      Polls.soon().until(() -> waitsForALoad(caller) || isIn(caller, CompletableFuture.class));
    }
    assertThat(stalling.runs()).isEqualTo(2);
    resume.complete(null);
    for (int i = 0; i < 12; i++) {
      assertThat(callers.get(i).get()).isEqualTo(i < 2 ? "" + i : "11");
    }
    assertThat(stalling.runs()).isBetween(3, 4);
  }

  @Test
  void callersInTransactionsShareALoadFromAColdStart() throws Exception {
    app.pool.setMaximumPoolSize(4);
    Probe holding =
        app.probe(
            () -> {
              String value = Sql.query(app.source, VALUE);
              resume.join();
              return value;
            });
    List<Future<String>> callers =
        Stream.generate(() -> inBackground(() -> inTransaction(holding))).limit(40).toList();
    Polls.soon().until(() -> threads.stream().filter(LoadTest::waitsForALoad).count() >= 38);
    resume.complete(null);
    for (Future<String> caller : callers) {
      assertThat(caller.get()).isEqualTo("100");
    }
    assertThat(holding.runs()).isBetween(1, 2);
  }

  private String inTransaction(Probe probe) throws SQLException {
    try (Connection connection = app.readOnly()) {
      String result = probe.call();
      connection.commit();
      return result;
    }
  }

  @Test
  @Tag("slow")
  void twoHundredCallersOutwaitALoadOfTwelveSeconds() throws Exception {
    app.pool.setMaximumPoolSize(4);
    Probe inSql = app.probe("SELECT v FROM t, nap(v * 0.12)");
    Probe inJava =
        app.probe(
            () -> {
              String value = Sql.query(app.source, VALUE);
              new CompletableFuture<>().completeOnTimeout(null, 12, TimeUnit.SECONDS).join();
              return value;
            });
    // Declared immutable, so that the query can be cached.
    app.outside(
        "CREATE FUNCTION nap(float8) RETURNS void IMMUTABLE LANGUAGE internal AS 'pg_sleep'");
    List<Future<String>> callers = new ArrayList<>();
    for (int i = 0; i < 100; i++) {
      for (Probe probe : List.of(inSql, inJava)) {
        callers.add(inBackground(i % 2 == 0 ? probe::call : () -> inTransaction(probe)));
      }
    }
    for (Future<String> caller : callers) {
      assertThat(caller.get()).isEqualTo("100");
    }
    assertThat(inSql.runs()).isBetween(1, 2);
    assertThat(inJava.runs()).isBetween(1, 2);
  }

  @Test
  void waitersGetAResultThatAgedWhileTheyWaited() throws Exception {
    Duration maxAge = Duration.ofSeconds(1);
    SqlFunction<Integer, String> aging = app.cache.function("aging", maxAge, key -> slow.call());
    app.probe(VALUE).loads("100");
    Future<String> loader = inBackground(() -> aging.apply(0));
    stalled.await();
    long agedAt = System.nanoTime() + maxAge.toNanos();
    Future<String> waiter = inBackground(() -> TxCacheAssertions.assertHit(() -> aging.apply(0)));
    Polls.soon().until(() -> System.nanoTime() > agedAt);
    resume.complete(null);
    assertThat(loader.get()).isEqualTo(waiter.get()).isEqualTo("100");
    TxCacheAssertions.assertMiss(() -> aging.apply(0));
  }

  @Test
  void aCallerThatHoldsTheLoadersLockDoesNotWait() throws Exception {
    Object lock = new Object();
    Probe locking =
        app.probe(
            () -> {
              stalled.countDown();
              synchronized (lock) {
                return Sql.query(app.source, VALUE);
              }
            });
    Future<String> holder =
        inBackground(
            () -> {
              synchronized (lock) {
                new Thread(new FutureTask<>(locking::call)).start();
                stalled.await();
                return locking.call();
              }
            });
    assertThat(holder.get(5, TimeUnit.SECONDS)).isEqualTo("100");
  }

  @Test
  void aCallerThatHoldsAConnectionDoesNotWait() throws Exception {
    Future<String> loader = inBackground(slow::call);
    stalled.await();
    Future<String> holder =
        inBackground(
            () -> {
              try (Connection connection = app.source.getConnection()) {
                Sql.query(connection, VALUE);
                return slow.call();
              }
            });
    assertThat(holder.get(5, TimeUnit.SECONDS)).isEqualTo("100");
    assertThat(loader).isNotDone();
  }
}
