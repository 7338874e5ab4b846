package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.rubis.Rubis;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What one snapshot costs on RUBiS, and why look-ups miss. */
public final class ConsistencyBenchmark {
  private static final String RATIO = "times consistency off";
  static final double TARGET = 0.97;

  private ConsistencyBenchmark() {}

  public static Results run(Setup setup) throws Exception {
    Map<String, String> parts = new LinkedHashMap<>();
    parts.put("Defaults", "txcache.pin-retention=0s");
    if (setup.size() != Size.SMOKE) {
      parts.put("Pins retained for 30 s", "txcache.pin-retention=30s");
      parts.put("A cache of 32 MB", "txcache.max-size=32MB");
    }
    // By count and not by time, or whichever is faster at first would also fill its cache sooner.
    int early = setup.size().of(200, 40_000, 600_000);
    int each = setup.size().of(400, 10_000, 60_000);
    int rounds = setup.size().of(1, 5, 9);

    Rubis rubis = RubisBenchmark.workload(setup);
    try (Field field = new Field(setup, rubis)) {
      Map<String, List<Node>> pairs = new LinkedHashMap<>();
      for (Map.Entry<String, String> part : parts.entrySet()) {
        pairs.put(
            part.getKey(),
            List.of(
                field.enter(Contender.TXCACHE, part.getValue()),
                field.enter(Contender.TXCACHE_INCONSISTENT, part.getValue())));
      }
      Results results =
          Results.begin(
              "consistency",
              Figures.text(
                  "RUBiS with %s, at 30 s staleness. %s. Each cache starts empty and warms up with %,d requests; then the two of a pair take turns for %d rounds of %,d. Misses are in percent of the look-ups.",
                  rubis.describe(), setup.describeLoad(), early, rounds, each),
              field.machine());
      for (Map.Entry<String, List<Node>> pair : pairs.entrySet()) {
        String part = pair.getKey();
        List<Race.Entrant> entrants =
            pair.getValue().stream()
                .map(
                    node ->
                        RubisBenchmark.entrant(
                            results.row(part, node.contender().label()), node, rubis, setup))
                .toList();
        Race.run(
            entrants,
            Pace.requestsEach(early / setup.clients()),
            rounds,
            Pace.requestsEach(each / setup.clients()),
            (turn, row) -> {
              turn.addSpeedAndCost(row);
              turn.addMisses(row);
            });
        pair.getValue().forEach(Node::close);
        Row own = entrants.get(0).row();
        results.judge(
            part + ": consistency costs under 3%",
            own.addRatio(
                RATIO, own.get(Turn.THROUGHPUT), entrants.get(1).row().get(Turn.THROUGHPUT)),
            ratio -> ratio > TARGET);
        results.judgeNone(part + ": no anomaly", own.get(Turn.ANOMALIES));
        results.judgeNone(part + ": no error", results.all(part, Turn.ERRORS));
        results.bars(part, Turn.THROUGHPUT);
      }
      results
          .published()
          .add(
              "Ports et al., OSDI 2010: with consistency off, only slightly faster in memory, and no faster on disk. Consistency misses were by far the rarest kind.");
      return results;
    }
  }
}
