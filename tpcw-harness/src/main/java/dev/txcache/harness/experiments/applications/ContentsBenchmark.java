package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.rubis.Rubis;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the cache servers hold once RUBiS has run, by their own metrics. */
public final class ContentsBenchmark {
  private static final String PARTS = "Bytes by part";
  private static final String SIZES = "Sizes of values";
  private static final String SHARE = "% without overhead";
  private static final String AT_MOST = "% of values at most this size";
  private static final Pattern BUCKET =
      Pattern.compile("txcache_server_value_size_bytes_bucket\\{le=\"([0-9.E]+)\"}");

  private ContentsBenchmark() {}

  public static Results run(Setup setup) throws Exception {
    Rubis rubis = RubisBenchmark.workload(setup);
    Pace pace = setup.pace(setup.size().seconds(1, 20, 300));
    try (Field field = new Field(setup, rubis)) {
      Node node = field.enter(Contender.TXCACHE_SERVERS);
      Results results =
          Results.begin(
              "contents",
              Figures.text(
                  "RUBiS with %s fills two empty cache servers for %s s. %s. Overhead is the servers' own objects, which the paper did not count.",
                  rubis.describe(), Figures.seconds(pace.length()), setup.describeLoad()),
              field.machine());
      Race.run(
          List.of(
              RubisBenchmark.entrant(
                  results.row("The run", node.contender().label()), node, rubis, setup)),
          Pace.requestsEach(0),
          1,
          pace,
          Turn::addSpeed);
      results.judgeNone("No anomaly", results.all("The run", Turn.ANOMALIES));
      results.judgeNone("No error", results.all("The run", Turn.ERRORS));
      Map<String, Double> metrics = new HashMap<>();
      node.cacheServers()
          .forEach(
              server ->
                  server
                      .metrics()
                      .forEach((name, value) -> metrics.merge(name, value, Double::sum)));
      addParts(results, metrics);
      addSizes(results, metrics);
      results
          .published()
          .add(
              "Ports's thesis, 2012: values 95%, keys 2%, tags 2% and intervals 0.6%, with half of the values under 400 bytes. Its pages were HTML, where these are data.");
      return results;
    }
  }

  private static void addParts(Results results, Map<String, Double> metrics) {
    double entries = sum(metrics, "server_entries");
    double counted = sum(metrics, "part=") - sum(metrics, "part=\"overhead\"");
    Map<String, Double> published =
        Map.of("values", 95.0, "keys", 2.0, "intervals", 0.6, "tags", 2.0);
    for (String part : List.of("values", "keys", "intervals", "tags", "overhead")) {
      double bytes = sum(metrics, "part=\"" + part + "\"");
      Row row = results.row(PARTS, "TxCache, " + part);
      row.add("MB", bytes / (1 << 20));
      row.add("bytes an entry", bytes / entries);
      if (published.containsKey(part)) {
        row.add(SHARE, 100 * bytes / counted);
        results.row(PARTS, Results.PUBLISHED + ", " + part).add(SHARE, published.get(part));
      }
    }
    results.bars(PARTS, SHARE);
  }

  private static void addSizes(Results results, Map<String, Double> metrics) {
    double values = sum(metrics, "value_size_bytes_count");
    metrics.forEach(
        (name, count) -> {
          Matcher bucket = BUCKET.matcher(name);
          if (bucket.matches() && Double.parseDouble(bucket.group(1)) <= 1 << 15) {
            results
                .row(SIZES, "TxCache", Double.parseDouble(bucket.group(1)))
                .add(AT_MOST, 100 * count / values);
          }
        });
    results.row(SIZES, Results.PUBLISHED, 400).add(AT_MOST, 50);
    results.lines(SIZES, "bytes", AT_MOST);
  }

  private static double sum(Map<String, Double> metrics, String inName) {
    return metrics.entrySet().stream()
        .filter(metric -> metric.getKey().contains(inName))
        .mapToDouble(Map.Entry::getValue)
        .sum();
  }
}
