package dev.txcache.failover;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** What it costs a call to lose: which keep their sessions, and how many round trips they take. */
class LosersTest {
  private static String sessionsEnded(Database site) {
    Servers.awaitSessions(site, "backend_type = 'client backend'", 1);
    return site.query(
        "SELECT sessions_killed FROM pg_stat_database WHERE datname = current_database()");
  }

  @EachStrategy
  void anOriginalThatIsInAStatementKeepsItsSession(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      CompletableFuture<String> original =
          Shop.inBackground(
              () ->
                  coordinator.run(
                      Request.of("r"),
                      String.class,
                      instance -> {
                        Shop.sell(instance.connection("a"), "r", 0, "original");
                        Sql.query(instance.connection("a"), "SELECT pg_sleep(600)");
                        return "original";
                      }));
      Servers.awaitSessions(shop.a, "wait_event = 'PgSleep'", 1);
      assertThat(Shop.buy(coordinator, "r", "retry")).isEqualTo("retry");
      assertThat(original.join()).isEqualTo("retry");
      shop.assertSold("r,retry");
      assertThat(sessionsEnded(shop.a)).isEqualTo("0");
    }
  }

  @EachStrategy
  void anIdleOriginalLosesItsSessionOnlyOnStock(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      Shop.Hung original = shop.hang("r", Faults.Step.BEFORE_VOTE, "b");
      assertThat(Shop.buy(coordinator, "r", "retry")).isEqualTo("retry");
      assertThat(original.resume()).isEqualTo("retry");
      shop.assertSold("r,retry");
      assertThat(sessionsEnded(shop.a)).isEqualTo("0");
      assertThat(sessionsEnded(shop.b)).isEqualTo(strategy == Strategy.STOCK ? "1" : "0");
    }
  }

  @EachStrategy
  void aStatementsOwnTimeoutIsNoTakeover(Strategy strategy) {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      assertThatThrownBy(
              () ->
                  coordinator.run(
                      Request.of("r"),
                      String.class,
                      instance -> {
                        Sql.execute(instance.connection("a"), "SET LOCAL statement_timeout = 10");
                        return Sql.query(instance.connection("a"), "SELECT pg_sleep(600)");
                      }))
          .isInstanceOfSatisfying(
              SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("57014"));
      assertThat(coordinator.statistics().reruns()).isZero();
    }
  }

  @EachStrategy
  void aCancelThatIsReportedAfterTheLastPrepareUndoesNothing(Strategy strategy)
      throws SQLException {
    Faults.Hook lateCancel =
        (step, site, connection) -> {
          if (step == Faults.Step.AFTER_VOTE && site.equals("b")) {
            throw new SQLException("canceling statement due to user request", "57014");
          }
        };
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder(lateCancel).build()) {
      assertThat(Shop.buy(coordinator, "r", "original")).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @Test
  @Tag("slow")
  void aWinnerThatTheLastSiteNamesIsCommittedThereFirstAndUnread() throws SQLException {
    List<String> steps = new ArrayList<>();
    try (Shop shop = new Shop(Strategy.SIBLINGS);
        Coordinator coordinator =
            shop.builder((step, site, connection) -> steps.add(step + " " + site)).build()) {
      Shop.Hung original = shop.hang("r", Faults.Step.AFTER_VOTE, "b");
      assertThat(Shop.buy(coordinator, "r", "retry")).isEqualTo("original");
      assertThat(steps)
          .filteredOn(step -> step.startsWith("BEFORE"))
          .containsExactly(
              "BEFORE_BEGIN a", "BEFORE_BEGIN b", "BEFORE_COMMIT b", "BEFORE_COMMIT a");
      shop.assertSold("r,original");
      assertThat(original.resume()).isEqualTo("original");
    }
  }
}
