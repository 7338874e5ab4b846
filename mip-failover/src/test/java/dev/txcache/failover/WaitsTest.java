package dev.txcache.failover;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.CyclicBarrier;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Waits that must end though no deadlock detector sees them, and one that must not. */
class WaitsTest {

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSweepSettlesWhileThePoolIsFullOfWaiters(boolean canBeCopied) throws SQLException {
    try (Shop shop = new Shop(Strategy.STOCK);
        HikariDataSource pool = canBeCopied ? new HikariDataSource() : new HikariDataSource() {}) {
      pool.setJdbcUrl(shop.a.url());
      pool.setMaximumPoolSize(canBeCopied ? 1 : 2);
      pool.setConnectionTimeout(1000);
      try (Coordinator sweeping =
          Coordinator.builder()
              .site("a", pool)
              .site("b", Servers.unpooled(shop.b.url()))
              .abandonAfter(Duration.ofSeconds(1))
              .build()) {
        Servers.awaitSessions(shop.b, "state = 'idle'", 1);
        try (Connection last = pool.getConnection()) {
          assertThatThrownBy(pool::getConnection).hasMessageContaining("not available");
          shop.hang("r", Step.AFTER_VOTE, "b");
          Sql.execute(last, "SET lock_timeout = '20s'");
          assertThat(Sql.query(last, "SELECT sold FROM goods WHERE id = 0 FOR UPDATE"))
              .isEqualTo("1");
          soon().until(() -> sweeping.statistics().settledCommitted() == 1);
        }
        shop.assertSold("r,original");
      }
      soon().until(() -> pool.getHikariPoolMXBean().getActiveConnections() == 0);
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aSiteThatCannotBeSweptIsCountedUntilItIsBack(boolean isPooled) {
    try (Database site = Servers.newSite(Strategy.STOCK);
        HikariDataSource pool = site.pool(1)) {
      pool.setConnectionTimeout(250);
      try (Coordinator sweeping =
          Coordinator.builder()
              .site("a", isPooled ? pool : Servers.unpooled(site.url()))
              .abandonAfter(Duration.ofMillis(100))
              .build()) {
        Servers.awaitSessions(site, "state = 'idle'", 1);
        Database admin = site.cluster().admin();
        String alter = "ALTER DATABASE " + site.name() + " ALLOW_CONNECTIONS ";
        admin.execute(
            alter + false,
            "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '%s'"
                .formatted(site.name()));
        soon().until(() -> sweeping.statistics().unreachable() == 1);
        admin.execute(alter + true);
        soon().until(() -> sweeping.statistics().unreachable() == 0);
      }
    }
  }

  static Stream<?> lastVotes() {
    return Servers.strategiesWith("a", "b");
  }

  @ParameterizedTest
  @MethodSource("lastVotes")
  void anInstanceIsSettledWhileARewriteOfTheOutcomesWaitsForIt(Strategy strategy, String upTo)
      throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator other = shop.builder().timeout(Duration.ofSeconds(3)).build()) {
      shop.hang("r", Step.AFTER_VOTE, upTo);
      CompletableFuture<Void> rewrite =
          Shop.inBackground(
              () -> {
                shop.a.execute("SET lock_timeout = '20s'", "VACUUM FULL mip.outcome");
                return null;
              });
      Servers.awaitSessions(shop.a, "wait_event = 'relation'", 1);
      boolean isComplete = upTo.equals("b");
      assertThat(other.settle(other.inDoubt().get(0))).isEqualTo(isComplete);
      rewrite.join();
      String winner = isComplete ? "original" : "retry";
      assertThat(Shop.buy(other, "r", "retry")).isEqualTo(winner);
      shop.assertSold("r," + winner);
    }
  }

  @EachStrategy
  void aDeadlockAcrossSitesEnds(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      Work<String, RuntimeException> show =
          instance -> Sql.query(instance.connection("a"), "SHOW lock_timeout");
      assertThat(coordinator.run(Request.of("default"), String.class, show)).isEqualTo("5s");
      shop.a.execute("ALTER DATABASE " + shop.a.name() + " SET lock_timeout = '4s'");
      assertThat(coordinator.run(Request.of("shorter"), String.class, show)).isEqualTo("4s");

      shop.b.execute("ALTER DATABASE " + shop.b.name() + " SET mip.lock_timeout = 300");
      CyclicBarrier both = new CyclicBarrier(2);
      List<CompletableFuture<String>> calls =
          Stream.of("ab", "ba")
              .map(
                  order ->
                      Shop.inBackground(
                          () ->
                              coordinator.run(
                                  Request.of(order),
                                  String.class,
                                  instance -> {
                                    Shop.sell(
                                        instance.connection(order.substring(0, 1)), order, 0, "x");
                                    both.await();
                                    Shop.sell(
                                        instance.connection(order.substring(1)), order, 0, "x");
                                    return order;
                                  })))
              .toList();
      soon().until(() -> calls.stream().allMatch(CompletableFuture::isDone));
      assertThatThrownBy(calls.get(0)::join).hasMessageContaining("lock timeout");
      shop.assertSold("ba,x");
    }
  }

  @Test
  @Tag("slow")
  void aRetryWithTooManyShadowsRunsAgainAlone() throws SQLException {
    CountDownLatch written = new CountDownLatch(1);
    CountDownLatch release = new CountDownLatch(1);
    try (Shop shop = new Shop(Strategy.SIBLINGS);
        Coordinator coordinator = shop.builder().build()) {
      shop.a.execute("CREATE TABLE big AS SELECT 0 v FROM generate_series(0, 100000)");
      Work<String, InterruptedException> work =
          instance -> {
            Sql.execute(instance.connection("a"), "UPDATE big SET v = v + 1");
            if (written.getCount() == 0) {
              return "retry";
            }
            written.countDown();
            release.await();
            return "original";
          };
      CompletableFuture<String> original =
          Shop.inBackground(() -> coordinator.run(Request.of("r"), String.class, work));
      soon().until(() -> written.getCount() == 0);
      try {
        assertThat(coordinator.run(Request.of("r"), String.class, work)).isEqualTo("retry");
      } catch (InterruptedException e) {
        throw new AssertionError(e);
      } finally {
        release.countDown();
      }
      assertThat(original.join()).isEqualTo("retry");
      assertThat(shop.a.query("SELECT min(v), max(v) FROM big")).isEqualTo("1,1");
    }
  }

  @EachStrategy
  void aWinnerIsNotReportedBeforeASynchronousStandbyHasIt(Strategy strategy) throws SQLException {
    try (Cluster cluster =
        (strategy == Strategy.SIBLINGS ? new Cluster().withSiblings() : new Cluster()).start()) {
      Database site = cluster.newDatabase();
      if (strategy == Strategy.STOCK) {
        site.execute(Coordinator.stockSchema());
      }
      try (Coordinator coordinator =
          Coordinator.builder()
              .sweeps(false)
              .timeout(Duration.ofSeconds(1))
              .site("a", Servers.unpooled(site.url()))
              .build()) {
        // It stands for any commit whose wait for the standby was cut short.
        coordinator.run(Request.of("cut"), String.class, instance -> "original");
        requireStandby(cluster, "absent");
        CompletableFuture<String> original =
            Shop.inBackground(
                () -> coordinator.run(Request.of("r"), String.class, instance -> "original"));
        soon()
            .until(() -> site.query("SELECT wait_event FROM pg_stat_activity").contains("SyncRep"));
        for (String id : List.of("r", "cut")) {
          assertThatThrownBy(
                  () -> coordinator.run(Request.of(id), String.class, instance -> "retry"))
              .isInstanceOf(OutcomeUnknownException.class);
        }
        assertThatThrownBy(original::join).hasCauseInstanceOf(OutcomeUnknownException.class);

        requireStandby(cluster, "");
        for (String id : List.of("r", "cut")) {
          assertThat(coordinator.run(Request.of(id), String.class, instance -> "retry"))
              .isEqualTo("original");
        }
      }
    }
  }

  /** The checkpointer puts the setting into force, and reads it before it takes a checkpoint. */
  private static void requireStandby(Cluster cluster, String name) {
    Database admin = cluster.admin();
    admin.execute(
        "ALTER SYSTEM SET synchronous_standby_names = '" + name + "'", "SELECT pg_reload_conf()");
    soon().until(() -> admin.query("SHOW synchronous_standby_names").equals(name));
    admin.execute("CHECKPOINT");
  }
}
