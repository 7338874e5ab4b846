package dev.txcache.extension;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The queries of PostgreSQL's own regression suite give the same at a pin as without one. */
@Tag("slow")
class RegressionSuiteTest {
  private static final Pattern QUERY = Pattern.compile("(?im)^(select|with|values|table)\\b");

  private static final Pattern OUR_COMPLAINT =
      Pattern.compile(
          "terminated by signal|(ERROR|WARNING): .*"
              + "(cache lookup failed|reference leak|was not closed|unrecognized node|snapshot \\w+ still active)");

  /** A script with fewer queries is mostly writes, and is run only if others build on it. */
  private static final int ENOUGH_QUERIES = 10;

  private static final Set<String> SET_UP =
      Set.of("test_setup", "create_misc", "create_operator", "create_aggregate");

  /** These spend their time on bulk loads or on waiting for locks, or test psql or statistics. */
  private static final Set<String> TOO_SLOW =
      Set.of(
          "advisory_lock",
          "brin",
          "brin_bloom",
          "brin_multi",
          "btree_index",
          "cluster",
          "gin",
          "gist",
          "hash_index",
          "indexing",
          "join_hash",
          "largeobject",
          "prepared_xacts",
          "psql",
          "select_parallel",
          "spgist",
          "stats",
          "stats_ext",
          "tablespace",
          "tuplesort",
          "vacuum");

  @Test
  @Timeout(value = 10, unit = TimeUnit.MINUTES)
  void resultsAndErrorsAgree(@TempDir Path folder) throws Exception {
    Path suite = unpackSuite(folder);
    try (Cluster cluster = new Cluster().start()) {
      cluster.restartWith("autovacuum = off");
      PinComparison comparison = new PinComparison(cluster.newDatabase());
      for (String name : schedule(suite)) {
        String script =
            new String(Files.readAllBytes(suite.resolve("sql/" + name + ".sql")), UTF_8);
        if (SET_UP.contains(name)
            || (!TOO_SLOW.contains(name)
                && QUERY.matcher(script).results().count() >= ENOUGH_QUERIES)) {
          comparison.run(name, PsqlScript.split(script, suite));
        }
      }

      assertThat(comparison.differences).isEmpty();
      assertThat(comparison.agreed).isGreaterThan(12_000);
      assertThat(comparison.agreedWithTags).isGreaterThan(6_000);
      assertThat(comparison.agreedOnAnError).isBetween(1_000, comparison.agreed / 4);
      assertThat(comparison.unstable).isLessThan(comparison.agreed / 50);
      // The extension also looks at the suite's writes and DDL, whose results nothing compares.
      assertThat(cluster.log().lines().filter(OUR_COMPLAINT.asPredicate())).isEmpty();
    }
  }

  /** Entering a pin is refused after a snapshot has been used, unless that snapshot is a pin. */
  @Test
  void aDifferenceInRowsOrErrorsIsFoundAndOneOfSessionsIsNot() throws Exception {
    String status = "get_byte(txcache.enter(1, 0, 0, 0, false), 1)";
    String script = "SELECT %s; SELECT 1 / %s; SELECT pg_backend_pid(); SELECT ';';";
    try (Database database = Cluster.shared().newDatabase()) {
      PinComparison comparison = new PinComparison(database);
      comparison.run("planted", PsqlScript.split(script.formatted(status, status), Path.of("")));

      assertThat(comparison.differences)
          .satisfiesExactly(
              rows -> assertThat(rows).contains("without a pin: 5", "at a pin: 0"),
              error -> assertThat(error).contains("at a pin: failed with 22012"));
      assertThat(comparison.unstable).isOne();
      assertThat(comparison.agreed).isOne();
    }
  }

  /** Returns the folder of the oldest supported version's suite, which the server can read. */
  private static Path unpackSuite(Path folder) {
    Commands.run(
        "bash",
        "-euc",
        """
        source "$1/launcher/common.sh"
        source "$1/launcher/mip-source.sh"
        version=$(choose_source '' 15)
        tar -xjf "$(kept_source "$version")" -C "$2" --strip-components 3 --wildcards '*/src/test/regress'
        chmod -R a+rX "$2"
        """,
        "bash",
        Cluster.CHECKOUT,
        folder);
    return folder.resolve("regress");
  }

  private static List<String> schedule(Path suite) throws IOException {
    return Files.readAllLines(suite.resolve("parallel_schedule")).stream()
        .filter(line -> line.startsWith("test:"))
        .flatMap(line -> Pattern.compile("\\s+").splitAsStream(line).skip(1))
        .toList();
  }
}
