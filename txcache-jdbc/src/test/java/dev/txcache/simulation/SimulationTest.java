package dev.txcache.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Bug;
import dev.txcache.testing.Commands;
import dev.txcache.testing.TestOptions;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.logging.Level;
import java.util.logging.Logger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** The real engine, feed, leases, change log and both tiers' versions, against {@link Model}. */
class SimulationTest {
  private static final int STEPS = 10_000;
  private static final Logger LOG = Logger.getLogger("dev.txcache");

  @BeforeAll
  static void hush() {
    LOG.setLevel(Level.OFF);
  }

  @AfterAll
  static void speak() {
    LOG.setLevel(null);
  }

  @Test
  @Timeout(86_400)
  void everyTransactionSeesOneStateThatIsFreshEnough() {
    long first = TestOptions.seed("simulation.seed");
    int seeds = TestOptions.count("simulation.seeds", 200);
    Map<String, Long> counts = new TreeMap<>();
    for (long seed = first; seed < first + seeds; seed++) {
      new World(seed)
          .run(STEPS)
          .counts
          .forEach((what, count) -> counts.merge(what, count, Long::sum));
    }
    System.out.println(counts);
    // A cache that never hit, or faults that never bit, would pass the rest.
    if (seeds >= 100) {
      for (String what :
          List.of(
              "hits",
              "shared hits",
              "misses",
              "reads of the past",
              "gaps",
              "restarts",
              "lost snapshots",
              "moves to a newer pin")) {
        assertThat(counts.get(what)).as(what).isGreaterThan(seeds);
      }
    }
  }

  @Test
  void aSeedGivesTheSameRunEachTime() {
    assertThat(new World(7).run(STEPS).digest())
        .isEqualTo(new World(7).run(STEPS).digest())
        .isNotEqualTo(new World(8).run(STEPS).digest());
  }

  @ParameterizedTest
  @EnumSource(mode = EnumSource.Mode.EXCLUDE, names = "END_UNCHECKED")
  void itCatches(Bug bug, @TempDir Path folder) throws IOException {
    Commands.Outcome outcome =
        Commands.attempt(
            Map.of(),
            Commands.JAVA,
            "-XX:TieredStopAtLevel=1",
            "-cp",
            bug.plantIn(folder, System.getProperty("java.class.path")),
            World.class.getName(),
            1,
            300,
            STEPS);
    assertThat(outcome.output())
        .containsPattern(
            bug == Bug.LEASE_RELEASED_EARLY
                ? "without a fault"
                : "No one state|older than its freshness")
        .contains("-Dsimulation.seed=");
  }
}
