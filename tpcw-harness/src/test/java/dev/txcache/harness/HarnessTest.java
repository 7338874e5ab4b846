package dev.txcache.harness;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The demo and the benchmarks, run through the launcher. Speed is not judged here. */
class HarnessTest {
  private static final Path LAUNCHER = Cluster.CHECKOUT.resolve("txcache");

  @TempDir Path folder;

  @Test
  void theDemoHitsAndFindsNoAnomaly() {
    String output = Commands.run(LAUNCHER, "demo", "--quick");
    assertThat(output)
        .contains("Loading the store", "100%", "Caffeine + evictions")
        .containsPattern("(?m)^No cache .* 0% +0 +0$")
        .containsPattern("(?m)^TxCache .* [1-9][0-9.]+% +0 +0$");
  }

  @Test
  void theDemoCleansUpWhenInterrupted() throws Exception {
    // A shell cannot trap a signal that was ignored when it started.
    Process demo =
        new ProcessBuilder("env", "--default-signal=INT", LAUNCHER.toString(), "demo")
            .redirectErrorStream(true)
            .start();
    Iterator<String> lines = demo.inputReader(UTF_8).lines().iterator();
    StringBuilder output = new StringBuilder();
    while (output.indexOf("Running ") < 0) {
      output.append(lines.next()).append('\n');
    }
    Matcher log = Pattern.compile("its log is (\\S+)/cluster/").matcher(output);
    assertThat(log.find()).isTrue();
    Path scratch = Path.of(log.group(1));
    long server =
        Long.parseLong(Files.readAllLines(scratch.resolve("cluster/data/postmaster.pid")).get(0));
    List<ProcessHandle> children = demo.descendants().toList();

    Commands.run("bash", "-c", "kill -INT " + demo.pid());
    assertThat(demo.waitFor()).isEqualTo(130);
    assertThat(scratch).doesNotExist();
    assertThat(children).isNotEmpty().noneMatch(ProcessHandle::isAlive);
    await()
        .until(
            () -> ProcessHandle.of(server).flatMap(process -> process.info().command()).isEmpty());
  }

  @Test
  void transfersTearCaffeinesSumsAndNotTxCaches() throws IOException {
    JsonNode results = bench("transfer");
    assertThat(samples(results, "TxCache", "wrong answers")).containsOnly(0.0);
    assertThat(samples(results, "TxCache", "errors")).containsOnly(0.0);
    assertThat(samples(results, "TxCache", "hits %")).allMatch(rate -> rate > 0);
    assertThat(samples(results, "Caffeine", "wrong answers")).anyMatch(wrong -> wrong > 0);
  }

  @Test
  void theHitBenchmarkTimesHits() throws IOException {
    JsonNode results = bench("hit");
    assertThat(samples(results, "TxCache", "hits %")).containsOnly(100.0);
    assertThat(samples(results, "Caffeine", "hits %")).containsOnly(100.0);
    assertThat(samples(results, "No cache", "hits %")).containsOnly(0.0);
  }

  @Test
  void theOverheadBenchmarkTimesEachCase() throws IOException {
    JsonNode results = bench("overhead");
    for (String each : List.of("Bypassed", "Known uncacheable", "Miss")) {
      assertThat(samples(results, each, "ratio")).allMatch(ratio -> ratio > 0);
    }
  }

  @Test
  void theServerBenchmarkLoadsEachMake() throws IOException {
    Commands.require("redis-server");
    Commands.require("memcached");
    JsonNode results = bench("server");

    for (String make : List.of("TxCache", "Redis", "memcached")) {
      assertThat(samples(results, make + ", 16 to a write", "lookups per CPU second"))
          .allMatch(rate -> rate > 0 && Double.isFinite(rate));
    }
  }

  @Test
  void theFailoverBenchmarkHasTheWinnersThatEachCaseCallsFor() throws IOException {
    JsonNode results = bench("failover");
    for (String strategy : List.of("Siblings", "Stock")) {
      assertThat(samples(results, strategy + ", original running", "retry wins %"))
          .containsOnly(100.0);
      assertThat(samples(results, strategy + ", original prepared at one", "retry wins %"))
          .containsOnly(100.0);
      assertThat(samples(results, strategy + ", original prepared at both", "retry wins %"))
          .containsOnly(0.0);
    }
    assertThat(samples(results, "Siblings", "round trips"))
        .isEqualTo(samples(results, "Plain 2PC", "round trips"));
  }

  @ParameterizedTest
  @CsvSource({
    "bench hit, --out",
    "bench absent --out x, transfer",
    "bench hit --out /dev/null/x, Cannot write",
    "demo --slow, --slow",
    "db start --dir x --port 80, --port",
    "db stop --dir /dev/null, holds no cluster",
    "launch, unknown command"
  })
  void aMistakeIsNamed(String arguments, String message) {
    Commands.Outcome outcome =
        Commands.attempt(
            Map.of(),
            Stream.concat(Stream.of(LAUNCHER), Stream.of(arguments.split(" ", -1))).toArray());
    assertThat(outcome.status()).isNotZero();
    assertThat(outcome.output()).contains(message).doesNotContain("\tat ");
  }

  @Test
  void theLauncherLeavesAnExistingClusterAlone() throws IOException {
    Files.writeString(folder.resolve("PG_VERSION"), "15");
    Commands.Outcome outcome =
        Commands.attempt(
            Map.of(), LAUNCHER, "db", "start", "--dir", folder, "--port", Cluster.freePort());
    assertThat(outcome.output()).contains("existing PostgreSQL cluster");
    assertThat(folder.toFile().list()).containsExactly("PG_VERSION");
  }

  private JsonNode bench(String name) throws IOException {
    // This spares the tests a second build of the patched server.
    Commands.run(
        Map.of("TXCACHE_PG_ASSERTIONS", "1"), LAUNCHER, "bench", name, "--quick", "--out", folder);
    assertThat(folder.resolve("report.html"))
        .content(UTF_8)
        .contains("<td>", "TxCache benchmark: " + name);
    JsonNode results = new ObjectMapper().readTree(folder.resolve("results.json").toFile());
    assertThat(results.get("format").asInt()).isOne();
    return results;
  }

  private static List<Double> samples(JsonNode results, String contender, String metric) {
    List<Double> samples = new ArrayList<>();
    for (JsonNode series : results.get("series")) {
      if (series.get("contender").asText().equals(contender)
          && series.get("metric").asText().equals(metric)) {
        series.get("samples").forEach(sample -> samples.add(sample.asDouble()));
      }
    }
    assertThat(samples).isNotEmpty();
    return samples;
  }
}
