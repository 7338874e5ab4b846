package dev.txcache.harness;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.within;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.report.Report;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Every experiment in its smallest form, by one command. Speed is not judged here. */
@Tag("slow")
class ExperimentsTest {
  @TempDir static Path folder;

  @BeforeAll
  @Timeout(1200)
  static void runAll() {
    Stream.of("redis-server", "memcached").forEach(Commands::require);
    // This spares the tests a second build of the patched server.
    Commands.run(
        Map.of("TXCACHE_PG_ASSERTIONS", "1"),
        Cluster.CHECKOUT.resolve("txcache"),
        "bench",
        "all",
        "--smoke",
        "--out",
        folder);
  }

  @Test
  void theReportHoldsEachWithItsCommandAndAChart() throws IOException {
    String report = Files.readString(folder.resolve("report.html"));
    String[] sections = report.split("<h2 ", -1);
    assertThat(sections)
        .hasSize(1 + (int) Stream.of(Experiment.values()).filter(Experiment::isInAll).count());
    assertThat(Arrays.stream(sections).skip(1))
        .allSatisfy(
            section ->
                assertThat(section).contains("./txcache bench", "processors", "<svg", "<td>"));
    assertThat(report)
        .contains("Published")
        .doesNotContain("NaN", "Infinity", " src=", "<link", folder.toString());
    assertThat(
            new ObjectMapper()
                .readTree(folder.resolve("results.json").toFile())
                .get("format")
                .asInt())
        .isOne();
  }

  @ParameterizedTest
  @CsvSource({
    "tpcw, Browsing",
    "tpcw, Shopping",
    "tpcw, Ordering",
    "rubis, Bidding",
    "tpcw, 'Shopping, at 1 ms'",
    "rubis, 'Bidding, at 1 ms'"
  })
  void eachContenderServesEachMix(String name, String mix) throws IOException {
    Results results = results(name);
    assertThat(results.all(mix, Turn.ERRORS).samples()).containsOnly(0.0);
    for (Contender contender : Contender.values()) {
      Row row = results.row(mix, contender.label());
      assertThat(row.get(Turn.THROUGHPUT).min()).as("answers of " + contender.label()).isPositive();
      assertThat(row.find(Turn.DATABASE_CPU)).isNotNull();
      assertThat(row.get(Turn.HIT_RATE).min() > 0)
          .as(contender.label())
          .isEqualTo(contender.caches());
    }
    for (Contender right :
        List.of(Contender.NO_CACHE, Contender.TXCACHE, Contender.TXCACHE_SERVERS)) {
      assertThat(results.row(mix, right.label()).get(Turn.ANOMALIES).sum()).isZero();
    }
    assertThat(results.row(mix, Contender.NO_CACHE.label()).get(Turn.ROUND_TRIPS).min())
        .isPositive();
    assertThat(
            results.row("TxCache against the others", mix).get("the control, times Caffeine").min())
        .isPositive();
    assertThat(results.row("What each needed", "Redis").get("eviction lines").min()).isPositive();
  }

  @ParameterizedTest
  @CsvSource({
    "wips, Shopping",
    "cache-size, In memory",
    "cache-size, Disk-bound",
    "staleness, Bidding",
    "contents, The run",
    "hybrid, Hybrid"
  })
  void nothingGoesWrongIn(String name, String part) throws IOException {
    assertThat(results(name).all(part, Turn.ANOMALIES).samples()).containsOnly(0.0);
    assertThat(results(name).all(part, Turn.ERRORS).samples()).containsOnly(0.0);
  }

  @Test
  void missesAreToldApart() throws IOException {
    Row row = results("consistency").row("Defaults", "TxCache");
    double misses = 0;
    for (String kind : List.of("compulsory", "staleness", "capacity", "consistency")) {
      misses += row.get(kind + " misses %").min();
    }
    assertThat(row.get("compulsory misses %").min()).as("of a cache that began empty").isPositive();
    assertThat(row.get("capacity misses %").max()).as("of a cache with room").isZero();
    assertThat(misses).isLessThanOrEqualTo(100.001 - row.get(Turn.HIT_RATE).min());
  }

  @Test
  void theServersAccountForTheirBytes() throws IOException {
    assertThat(results("contents").all("Bytes by part", "MB").samples())
        .hasSize(5)
        .allMatch(megabytes -> megabytes > 0);
  }

  @Test
  void aSubscriberHoldsPins() throws IOException {
    assertThat(results("db-overhead").all("With pins retained", "oldest pin s").min())
        .isGreaterThan(0.5);
  }

  @Test
  void anIndexSwitchesHotOff() throws IOException {
    assertThat(results("hot").get("HOT on, no pins", "HOT updates %").min()).isGreaterThan(90);
    assertThat(results("hot").get("HOT off, no pins", "HOT updates %").min()).isZero();
  }

  @Test
  void pinsAbortNoReader() throws IOException {
    Row pins = results("hybrid").row("Hybrid", "TxCache pins", 60);
    assertThat(pins.get("analytic aborts %").max()).isZero();
    assertThat(pins.get("analytic commits/s").min()).isPositive();
  }

  @Test
  void thePapersHeaderCostsPagesAndThePatchNone() throws IOException {
    Row all = results("tuple-header").row("Small data set", "weighted");
    assertThat(all.get("8 more: bytes").min() - all.get("bytes").min()).isCloseTo(8, within(0.5));
    assertThat(all.get("8 more: pages").min()).isGreaterThan(all.get("pages").min());
    assertThat(all.get("patched: pages").min()).isEqualTo(all.get("pages").min());
  }

  @Test
  void transfersTearCaffeinesSumsAndNotTxCaches() throws IOException {
    Results results = results("transfer");
    assertThat(results.get("TxCache", Turn.ANOMALIES).sum()).isZero();
    assertThat(results.get("TxCache", Turn.ERRORS).sum()).isZero();
    assertThat(results.get("TxCache", Turn.HIT_RATE).min()).isPositive();
    assertThat(results.get("Caffeine", Turn.ANOMALIES).sum()).isPositive();
  }

  @Test
  void eachCaseOfTheOverheadBenchmarkDoesWhatItsNameSays() throws IOException {
    Results results = results("overhead");
    assertThat(results.all("", "ratio").samples()).hasSize(5);
    assertThat(results.all("", Turn.HIT_RATE).samples())
        .containsExactlyInAnyOrder(100.0, 0.0, 0.0, 0.0, 0.0);
    assertThat(results.get("Hit in a read/write transaction", "misses %").max()).isZero();
    assertThat(results.get("Miss in a read/write transaction", "misses %").min()).isEqualTo(100);
    assertThat(results.get("Known uncacheable", "misses %").max()).isLessThan(100);
    assertThat(results.get("Known uncacheable, in a pin", "misses %").max()).isLessThan(100);
    assertThat(results.get("Miss", "misses %").min()).isEqualTo(100);
  }

  @Test
  void hitsAreCountedBesideCommitsAndChanges() throws IOException {
    Results results = results("overhead");
    String beside = "Hits beside the process's own commits";
    assertThat(results.all(beside, "waited %").samples()).hasSize(3);
    assertThat(results.all(beside, Turn.HIT_RATE).max()).isPositive();
    assertThat(results.all(beside, "commits/s").max()).isPositive();
    Row unread = results.row("Entries under changes elsewhere", "400 entries");
    assertThat(unread.get("changes/s in the feed").min())
        .as("a change for each row, and not one for each commit")
        .isGreaterThan(unread.get("rows/s").min() / 2);
    assertThat(unread.get("lost %").min()).isLessThan(100);
  }

  @Test
  void theServerBenchmarkLoadsEachMake() throws IOException {
    for (String make : List.of("TxCache", "Redis", "memcached")) {
      assertThat(
              results("server").get(make + ", 16 to a write", "lookups per CPU second").samples())
          .allMatch(rate -> rate > 0 && Double.isFinite(rate));
    }
  }

  @Test
  void theFailoverBenchmarkHasTheWinnersThatEachCaseCallsFor() throws IOException {
    Results results = results("failover");
    for (String strategy : List.of("Siblings", "Stock")) {
      assertThat(results.get(strategy + ", original running", "retry wins %").samples())
          .containsOnly(100.0);
      assertThat(results.get(strategy + ", original prepared at one", "retry wins %").samples())
          .containsOnly(100.0);
      assertThat(results.get(strategy + ", original prepared at both", "retry wins %").samples())
          .containsOnly(0.0);
    }
    assertThat(results.get("Siblings", "round trips").samples())
        .isEqualTo(results.get("Plain 2PC", "round trips").samples());
    assertThat(results.get("One stock site", "round trips").samples())
        .isEqualTo(results.get("Plain transaction", "round trips").samples());
    assertThat(results.get("Siblings, original prepared at both", "round trips").samples())
        .containsOnly(5.0);
    for (String request : List.of("Buy Confirm", "Admin Confirm")) {
      assertThat(results.all(request, Turn.ERRORS).samples()).hasSize(5).containsOnly(0.0);
    }
  }

  private static Results results(String name) throws IOException {
    return Report.read(folder.resolve(name)).orElseThrow();
  }
}
