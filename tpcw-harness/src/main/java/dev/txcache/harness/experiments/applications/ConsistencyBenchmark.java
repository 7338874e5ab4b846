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
    Pace warmUp = setup.pace(setup.size().seconds(0.2, 8, 90));
    int rounds = setup.size().of(1, 4, 9);
    Pace pace = setup.pace(setup.size().seconds(0.3, 2, 10));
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
                  "RUBiS with %s, at 30 s staleness. %s. Each cache starts empty and warms up for %s s; then the two of a pair take turns for %d rounds of %s s. Misses are in percent of the look-ups.",
                  rubis.describe(),
                  setup.describeLoad(),
                  Figures.seconds(warmUp.length()),
                  rounds,
                  Figures.seconds(pace.length())),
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
            warmUp,
            rounds,
            pace,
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
