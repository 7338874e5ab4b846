package dev.txcache.failover;

import static dev.txcache.testing.Polls.soon;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** A request commits however it is retried. Each call has a coordinator of its own. */
class ProgressTest {
  private static final Request REQUEST = Request.of("r");
  private static final Duration NEVER = Duration.ofHours(1);

  enum Slowness {
    IN_JAVA,
    IN_SQL,
    /** Between the two sites' votes. */
    IN_A_DEFERRED_TRIGGER,
    /** Every other copy goes to the sites in the opposite order. */
    BETWEEN_THE_SITES
  }

  /** Siblings too are kept out by a table's lock. */
  private static void sellAlone(Connection connection, String buyer) throws SQLException {
    Sql.execute(connection, "LOCK goods IN EXCLUSIVE MODE NOWAIT");
    Shop.sell(connection, "r", 0, buyer);
  }

  private static Work<String, RuntimeException> saleAlone(String buyer) {
    return instance -> {
      sellAlone(instance.connection("a"), buyer);
      sellAlone(instance.connection("b"), buyer);
      return buyer;
    };
  }

  private static <E extends Exception> CompletableFuture<String> call(
      Coordinator.Builder builder, Work<String, E> work) {
    return Shop.inBackground(() -> builder.build().run(REQUEST, String.class, work));
  }

  /** Work that takes no notice when its client gives up. */
  private static void spend(long millis) {
    new CompletableFuture<>().completeOnTimeout(null, millis, MILLISECONDS).join();
  }

  /**
   * Starts a call every 100 ms, and interrupts the one before, until one has an answer. Returns the
   * answers of all.
   */
  private static Set<String> retryImpatiently(
      Coordinator.Builder builder, IntFunction<Work<String, RuntimeException>> works) {
    Set<String> answers = ConcurrentHashMap.newKeySet();
    List<Thread> calls = new ArrayList<>();
    try {
      soon()
          .pollInterval(Duration.ofMillis(100))
          .until(
              () -> {
                calls.forEach(Thread::interrupt);
                // On a busy machine they would come faster than they can connect.
                if (calls.stream().filter(Thread::isAlive).count() >= 4) {
                  return !answers.isEmpty();
                }
                Work<String, RuntimeException> work = works.apply(calls.size());
                Thread call =
                    new Thread(
                        () -> {
                          try {
                            answers.add(builder.build().run(REQUEST, String.class, work));
                          } catch (OutcomeUnknownException | SQLException e) {
                            // Its client has gone on to the next.
                          }
                        });
                calls.add(call);
                call.start();
                return !answers.isEmpty();
              });
    } finally {
      soon().until(() -> calls.stream().noneMatch(Thread::isAlive));
    }
    return answers;
  }

  @EachStrategy
  void simultaneousCopiesAllGetTheOneResult(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      CyclicBarrier start = new CyclicBarrier(6);
      AtomicInteger runs = new AtomicInteger();
      List<CompletableFuture<String>> calls =
          IntStream.range(0, 6)
              .mapToObj(
                  copy ->
                      call(
                          shop.builder().takeOverAfter(NEVER),
                          instance -> {
                            if (runs.incrementAndGet() <= 6) {
                              start.await();
                            }
                            Shop.sale("r", 0, "copy" + copy).run(instance);
                            spend(300);
                            return "copy" + copy;
                          }))
              .toList();
      String winner = calls.get(0).join();
      assertThat(calls.stream().map(CompletableFuture::join)).containsOnly(winner);
      assertThat(runs).hasValue(6);
      shop.assertSold("r," + winner);
    }
  }

  static Stream<?> slownesses() {
    return Servers.strategiesWith((Object[]) Slowness.values());
  }

  @ParameterizedTest
  @MethodSource("slownesses")
  void workThatOutlastsTheBoundAndEveryClientCommits(Strategy strategy, Slowness slowness) {
    try (Shop shop = new Shop(strategy)) {
      if (slowness == Slowness.IN_A_DEFERRED_TRIGGER) {
        shop.b.execute(
            "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(0.4); RETURN NULL; END'",
            "CREATE CONSTRAINT TRIGGER slow AFTER INSERT ON ledger INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION slow()");
      }
      Set<String> answers =
          retryImpatiently(
              shop.builder().takeOverAfter(Duration.ofMillis(20)),
              copy ->
                  instance -> {
                    // Siblings that lock each other out across sites are a deadlock of their own.
                    boolean isReversed =
                        slowness == Slowness.BETWEEN_THE_SITES
                            && strategy == Strategy.STOCK
                            && copy % 2 == 1;
                    sellAlone(instance.connection(isReversed ? "b" : "a"), "copy" + copy);
                    if (slowness == Slowness.IN_SQL) {
                      Sql.execute(instance.connection("a"), "SELECT pg_sleep(0.4)");
                    } else if (slowness != Slowness.IN_A_DEFERRED_TRIGGER) {
                      spend(400);
                    }
                    sellAlone(instance.connection(isReversed ? "a" : "b"), "copy" + copy);
                    return "copy" + copy;
                  });
      assertThat(answers).hasSize(1);
      shop.assertSold("r," + answers.iterator().next());
    }
  }

  @EachStrategy
  void clientsThatEachWaitLessThanTheBoundGetPastAHungOriginal(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      Shop.Hung original = shop.hang("r", Step.BEFORE_VOTE, "a");
      assertThat(
              retryImpatiently(
                  shop.builder().takeOverAfter(Duration.ofMillis(400)), copy -> saleAlone("retry")))
          .containsExactly("retry");
      assertThat(original.resume()).isEqualTo("retry");
      shop.assertSold("r,retry");
    }
  }

  @Test
  void aCallThatGivesUpAsItIsLetTakeOverStillStopsTheHungOriginal() {
    try (Shop shop = new Shop(Strategy.STOCK)) {
      Shop.Hung original = shop.hang("r", Step.BEFORE_VOTE, "a");
      Coordinator coordinator = shop.builder().build();
      soon()
          .until(
              () -> {
                Thread.currentThread().interrupt();
                try {
                  return coordinator.run(REQUEST, String.class, saleAlone("retry")).equals("retry");
                } catch (OutcomeUnknownException e) {
                  return false;
                } finally {
                  Thread.interrupted();
                }
              });
      assertThat(original.resume()).isEqualTo("retry");
      shop.assertSold("r,retry");
    }
  }

  @EachStrategy
  void eachTakeoverDoublesTheBound(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      CountDownLatch release = new CountDownLatch(1);
      List<CompletableFuture<String>> calls = new ArrayList<>();
      for (long bound : new long[] {0, 100, 200, 400}) {
        CompletableFuture<Long> workedAt = new CompletableFuture<>();
        long calledAt = System.nanoTime();
        calls.add(
            call(
                shop.builder().takeOverAfter(Duration.ofMillis(100)),
                instance -> {
                  saleAlone("after " + bound).run(instance);
                  workedAt.complete(System.nanoTime());
                  if (bound < 400) {
                    release.await();
                  }
                  return "after " + bound;
                }));
        soon().until(workedAt::isDone);
        assertThat(Duration.ofNanos(workedAt.join() - calledAt).toMillis())
            .isGreaterThanOrEqualTo(bound);
      }
      release.countDown();
      assertThat(calls.stream().map(CompletableFuture::join)).containsOnly("after 400");
      shop.assertSold("r,after 400");
    }
  }

  @EachStrategy
  void aLiveOriginalOutlastsDuplicatesThatFailOrTimeOut(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      Shop.Hung original = shop.hang("r", Step.BEFORE_VOTE, "a");
      Work<String, RuntimeException> failing =
          instance -> {
            throw new IllegalStateException("busy");
          };
      for (Work<String, RuntimeException> work : List.of(failing, saleAlone("retry"))) {
        assertThatThrownBy(
                call(shop.builder().takeOverAfter(NEVER).timeout(Duration.ofMillis(300)), work)
                    ::join)
            .hasCauseInstanceOf(OutcomeUnknownException.class);
      }
      assertThat(original.resume()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @EachStrategy
  void anOriginalRunsAgainIfTheCallThatStoppedItFails(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      Shop.Hung original = shop.hang("r", Step.AFTER_BEGIN, "b");
      Work<String, RuntimeException> failing =
          instance -> {
            saleAlone("retry").run(instance);
            throw new IllegalStateException("this node is broken");
          };
      assertThatThrownBy(call(shop.builder(), failing)::join).hasMessageContaining("is broken");
      assertThat(original.resume()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @Test
  void aDuplicateThatIgnoresItsRefusalTakesNoOtherSite() throws Exception {
    try (Shop shop = new Shop(Strategy.STOCK)) {
      Shop.Hung original = shop.hang("r", Step.AFTER_BEGIN, "a");
      CompletableFuture<String> duplicate =
          call(
              shop.builder().takeOverAfter(NEVER),
              instance -> {
                for (String site : Shop.SITES) {
                  assertThatThrownBy(() -> Shop.sell(instance.connection(site), "r", 0, "retry"))
                      .hasMessageContaining("another instance");
                }
                return original.resume().replace("original", "retry");
              });
      assertThat(duplicate.join()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @Test
  void aRunThatHasBegunEverywhereCanStillSetASitesIsolation() throws Exception {
    try (Shop shop = new Shop(Strategy.STOCK)) {
      shop.hang("r", Step.BEFORE_VOTE, "a");
      CompletableFuture<String> retry =
          call(
              shop.builder(),
              instance -> {
                Shop.sell(instance.connection("a"), "r", 0, "retry");
                Connection second = instance.connection("b");
                second.setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
                Shop.sell(second, "r", 0, "retry");
                assertThatThrownBy(
                        () -> second.setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE))
                    .hasMessageContaining("middle of a transaction");
                return Sql.query(second, "SHOW transaction_isolation");
              });
      assertThat(retry.join()).isEqualTo("repeatable read");
      shop.assertSold("r,retry");
    }
  }

  @EachStrategy
  void onlyARoleThatMayBeginCanMoveTheBoundAndOldBoundsAreForgotten(Strategy strategy) {
    try (Shop shop = new Shop(strategy)) {
      String ask = "SELECT mip.may_take_over('%s', true, '1s')";
      shop.a.execute("CREATE ROLE bystander");
      assertThatThrownBy(() -> shop.a.execute("SET ROLE bystander", ask.formatted("r")))
          .hasMessageContaining("permission denied");
      shop.a.execute(
          ask.formatted("old"),
          "UPDATE mip.takeover SET forget_at = now()",
          ask.formatted("new"),
          "GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mip TO bystander",
          "SET ROLE bystander",
          ask.formatted("newer"));
      assertThat(shop.a.query("SELECT request FROM mip.takeover ORDER BY 1"))
          .isEqualTo("new;newer");
    }
  }
}
