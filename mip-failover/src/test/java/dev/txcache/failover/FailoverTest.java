package dev.txcache.failover;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.internal.cli.FailoverCommand;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Requests over two sites whose coordinator hangs, dies or loses its link. */
class FailoverTest {
  static Stream<org.junit.jupiter.params.provider.Arguments> hangs() {
    return Servers.strategies()
        .flatMap(
            strategy ->
                Stream.of(
                        Step.AFTER_BEGIN,
                        Step.BEFORE_VOTE,
                        Step.AFTER_VOTE,
                        Step.BEFORE_COMMIT,
                        Step.AFTER_COMMIT)
                    .flatMap(
                        step ->
                            Shop.SITES.stream()
                                .map(
                                    site ->
                                        org.junit.jupiter.params.provider.Arguments.of(
                                            strategy, step, site))));
  }

  private static boolean isCompleteAt(Step step, String site) {
    return step == Step.BEFORE_COMMIT
        || step == Step.AFTER_COMMIT
        || (step == Step.AFTER_VOTE && site.equals("b"));
  }

  @ParameterizedTest
  @MethodSource("hangs")
  void aRetryFinishesWhileTheOriginalHangsAndBothGetOneResult(
      Strategy strategy, Step step, String site) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator other = shop.builder().build()) {
      Shop.Hung original = shop.hang("r", step, site);
      String winner = isCompleteAt(step, site) ? "original" : "retry";

      assertThat(Shop.buy(other, "r", "retry")).isEqualTo(winner);
      shop.assertSold("r," + winner);
      assertThat(original.resume()).isEqualTo(winner);
      assertThat(Shop.buy(other, "r", "third")).isEqualTo(winner);
      shop.assertSold("r," + winner);
      boolean hadToFence = strategy == Strategy.STOCK && winner.equals("retry");
      assertThat(other.statistics().reruns()).isEqualTo(hadToFence ? 1 : 0);
    }
  }

  @ParameterizedTest
  @MethodSource("hangs")
  void aLostLinkGivesTheTrueOutcome(Strategy strategy, Step at, String site) throws SQLException {
    AtomicBoolean isCut = new AtomicBoolean();
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator =
            shop.builder(
                    (step, name, connection) -> {
                      if (step == at && name.equals(site) && isCut.compareAndSet(false, true)) {
                        connection.abort(Runnable::run);
                        throw new SQLException("cut", "08006");
                      }
                    })
                .build()) {
      if (isCompleteAt(at, site)) {
        assertThat(Shop.buy(coordinator, "r", "first")).isEqualTo("first");
        shop.assertSold("r,first");
      } else {
        assertThatThrownBy(() -> Shop.buy(coordinator, "r", "first"))
            .isInstanceOf(SQLException.class)
            .hasMessage("cut");
        shop.assertSold("");
        assertThat(Shop.buy(coordinator, "r", "second")).isEqualTo("second");
      }
    }
  }

  @Test
  @Tag("slow")
  void siblingsPrepareSideBySideAndTheEarlierWins() {
    try (Shop shop = new Shop(Strategy.SIBLINGS)) {
      Shop.Hung first = shop.hang("r", Step.BEFORE_VOTE, "b");
      CountDownLatch release = new CountDownLatch(1);
      Coordinator other =
          shop.builder(
                  (step, site, connection) -> {
                    if (step == Step.BEFORE_VOTE && site.equals("b")) {
                      release.await();
                    }
                  })
              .build();
      CompletableFuture<String> second = Shop.inBackground(() -> Shop.buy(other, "r", "second"));
      soon().until(() -> Servers.prepared(shop.a).equals("2"));
      assertThat(first.resume()).isEqualTo("original");
      release.countDown();
      assertThat(second.join()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @EachStrategy
  void anOutcomeThatCannotBeLearnedIsUnknownAndNeverAFailure(Strategy strategy)
      throws SQLException {
    AtomicBoolean isDown = new AtomicBoolean();
    List<Instance.Ending> endings = new ArrayList<>();
    try (Shop shop = new Shop(strategy);
        Coordinator cutOff =
            shop.builder(
                    (step, site, connection) -> {
                      if (site.equals("b") && (isDown.get() || step == Step.AFTER_VOTE)) {
                        isDown.set(true);
                        connection.abort(Runnable::run);
                        throw new SQLException("down", "08006");
                      }
                    })
                .build();
        Coordinator other = shop.builder().build()) {
      assertThatThrownBy(
              () ->
                  cutOff.run(
                      Request.of("r"),
                      String.class,
                      instance -> {
                        instance.onEnd(endings::add);
                        return Shop.sale("r", 0, "first").run(instance);
                      }))
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContaining("same id");
      assertThat(endings).containsExactly(Instance.Ending.UNKNOWN);

      // A retry's own error says nothing of the request either.
      Work<String, RuntimeException> failing =
          instance -> {
            throw new IllegalStateException("sold out");
          };
      assertThatThrownBy(() -> cutOff.run(Request.of("r"), String.class, failing))
          .isInstanceOf(OutcomeUnknownException.class);
      assertThat(cutOff.statistics().unknown()).isEqualTo(2);
      assertThat(other.run(Request.of("r"), String.class, failing)).isEqualTo("first");
      shop.assertSold("r,first");
    }
  }

  @EachStrategy
  void aSweepCommitsWhatIsCompleteAndRollsBackTheRest(Strategy strategy) {
    try (Shop shop = new Shop(strategy);
        Coordinator sweeping =
            shop.builder().sweeps(true).abandonAfter(Duration.ofMillis(200)).build()) {
      Shop.Hung half = shop.hang("half", Step.AFTER_VOTE, "a", Duration.ofSeconds(1));
      soon().until(() -> sweeping.statistics().settledRolledBack() == 1);
      shop.assertSold("");
      assertThatThrownBy(half::resume).hasCauseInstanceOf(OutcomeUnknownException.class);

      Shop.Hung whole = shop.hang("whole", Step.AFTER_VOTE, "b");
      soon().until(() -> sweeping.statistics().settledCommitted() == 1);
      shop.assertSold("whole,original");
      assertThat(whole.resume()).isEqualTo("original");
    }
  }

  @EachStrategy
  void aCoordinatorWithOtherDatabasesUnderTheSameNamesSettlesNothing(Strategy strategy)
      throws SQLException {
    try (Shop shop = new Shop(strategy);
        Database elsewhere = Servers.newSite(strategy);
        Coordinator lacking =
            Coordinator.builder()
                .site("a", Servers.unpooled(shop.a.url()))
                .abandonAfter(Duration.ofMillis(100))
                .build();
        Coordinator misled =
            Coordinator.builder()
                .sweeps(false)
                .site("a", Servers.unpooled(shop.a.url()))
                .site("b", Servers.unpooled(elsewhere.url()))
                .build()) {
      Shop.Hung original = shop.hang("r", Step.AFTER_VOTE, "b");
      InDoubt request = misled.inDoubt().get(0);
      assertThatThrownBy(() -> misled.settle(request))
          .hasMessageContaining("begun with other databases");
      soon().until(() -> lacking.statistics().abandoned() == 1);
      assertThat(original.resume()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @Test
  @Tag("slow")
  void aWinnerThatOneSiteHasLostIsReported() {
    try (Shop shop = new Shop(Strategy.SIBLINGS)) {
      Shop.Hung original = shop.hang("r", Step.AFTER_COMMIT, "a");
      shop.b.execute(
          "ROLLBACK PREPARED '" + shop.b.query("SELECT gid FROM mip.instances('r')") + "'");
      assertThatThrownBy(original::resume)
          .cause()
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContaining("Site 'b' has lost the winning instance");
    }
  }

  @Test
  @Tag("slow")
  void aRetryBreaksAWaitCycleThroughItsPreparedSibling() throws Exception {
    try (Shop shop = new Shop(Strategy.SIBLINGS);
        Coordinator other = shop.builder().build();
        Connection outsider = shop.a.connect()) {
      shop.a.execute("ALTER DATABASE " + shop.a.name() + " SET mip.lock_timeout = 300");
      shop.hang("r", Step.AFTER_VOTE, "a");
      Sql.execute(outsider, "BEGIN", "SELECT FROM goods WHERE id = 1 FOR UPDATE");
      CompletableFuture<String> waiting =
          Shop.inBackground(
              () -> Sql.query(outsider, "SELECT id FROM goods WHERE id = 0 FOR UPDATE; COMMIT"));
      assertThat(other.run(Request.of("r"), String.class, Shop.sale("r", 1, "retry")))
          .isEqualTo("retry");
      soon().until(waiting::isDone);
      assertThat(other.statistics().reruns()).isEqualTo(1);
      shop.assertSold("r,retry");
    }
  }

  @Test
  @Tag("slow")
  void theCommandListsAndSettlesWhatIsInDoubt() {
    try (Shop shop = new Shop(Strategy.SIBLINGS)) {
      Shop.Hung original = shop.hang("it's: one", Step.AFTER_VOTE, "b");
      String a = "--site=a=" + shop.a.url();
      String b = "--site=b=" + shop.b.url();
      assertThat(command("list", a, b).output()).containsPattern("\\d+ s +a,b +a,b +it's: one");
      assertThat(command("settle", a, "it's: one"))
          .matches(outcome -> outcome.status() == 1 && outcome.output().contains("no site 'b'"));
      assertThat(command("settle", a, b, "it's: one", "other").output())
          .contains("it's: one: committed", "other: not in doubt");
      shop.assertSold("it's: one,original");
      assertThat(command("list", a, b).output()).contains("Nothing is in doubt");
      assertThat(command("list", "--site=" + shop.a.url()))
          .matches(outcome -> outcome.status() == 2 && !outcome.output().contains("password"));
      for (String verb : List.of("list", "settle")) {
        assertThat(command(verb, a, b.replace(shop.b.name(), "missing")).output())
            .contains("Cannot read site 'b'");
      }
      assertThat(command("schema").output()).isEqualTo(Coordinator.stockSchema());
      assertThat(command("upgrade").output()).isEqualTo(Coordinator.stockSchema());
      assertThat(original.resume()).isEqualTo("original");
    }
  }

  private static Commands.Outcome command(String... arguments) {
    List<Object> command =
        new ArrayList<>(
            List.of(
                Commands.JAVA,
                "-XX:TieredStopAtLevel=1",
                "-XX:+UseSerialGC",
                "-cp",
                System.getProperty("java.class.path"),
                FailoverCommand.class.getName()));
    command.addAll(List.of(arguments));
    return Commands.attempt(Map.of(), command.toArray());
  }
}
