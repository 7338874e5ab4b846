package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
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
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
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

  private static boolean waitsForALoad(Thread thread) {
    return Arrays.stream(thread.getStackTrace())
        .anyMatch(frame -> frame.getClassName().equals(CountDownLatch.class.getName()));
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
