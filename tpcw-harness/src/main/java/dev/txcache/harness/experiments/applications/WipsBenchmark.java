package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.bookstore.Storefront;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.tpcw.Interaction;
import dev.txcache.harness.tpcw.Mix;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Tpcw;
import java.util.List;
import java.util.Locale;
import org.HdrHistogram.Histogram;

/**
 * TPC-W's own measure: browsers that think, a store scaled to their number, and a limit for each
 * interaction.
 */
public final class WipsBenchmark {
  private static final String NINETIETH = "p90 ms";
  private static final double THINK_SECONDS = 7;

  private WipsBenchmark() {}

  public static Results run(Setup setup, List<Mix> mixes, int browsers) throws Exception {
    Tpcw tpcw =
        new Tpcw(
            new Scale(
                setup.size() == Size.SMOKE ? Scale.TOY.items() : Scale.STANDARD.items(), browsers),
            setup.seed());
    Pace warmUp = Pace.thinking(setup.size().seconds(0.1, 5, 600));
    Pace pace = Pace.thinking(setup.size().seconds(2, 30, 1800));
    try (Field field = new Field(setup, tpcw)) {
      List<Node> nodes = List.of(field.enter(Contender.NO_CACHE), field.enter(Contender.TXCACHE));
      Results results =
          Results.begin(
              "wips",
              Figures.text(
                  "%,d browsers think for 7 s on average between interactions %s, in a store of %s. Each contender starts cold, warms up for %s s and is measured for %s s."
                      + " Think time holds the rate near a seventh of the browsers, so a higher result takes more of them. This is not an audited result.",
                  browsers,
                  setup.http() ? "over HTTP" : "in process",
                  tpcw.describe(),
                  Figures.seconds(warmUp.length()),
                  Figures.seconds(pace.length())),
              field.machine());
      for (Mix mix : mixes) {
        results.bars(mix.label, mix.metric);
        for (Node node : nodes) {
          String name = node.contender().label();
          Race.Entrant entrant =
              new Race.Entrant(
                  results.row(mix.label, name),
                  node,
                  tpcw.browsers(node.front(Storefront.class), mix, browsers));
          Race.run(
              List.of(entrant),
              warmUp,
              1,
              pace,
              (turn, row) -> {
                row.add(mix.metric, turn.round().perSecond());
                turn.addSpeedAndCost(row);
                row.add(
                    "over their limit",
                    (double) addInteractions(results, mix.label + ", " + name, turn.round()));
              });
          String of = mix.label + ", " + name;
          results.judge(
              of + ": at least a fourteenth of the browsers",
              entrant.row().get(mix.metric),
              wips -> wips >= browsers / (2 * THINK_SECONDS));
          results.judge(
              of + ": no interaction over its limit",
              entrant.row().get("over their limit"),
              late -> late == 0);
          results.judgeNone(of + ": no anomaly", entrant.row().get(Turn.ANOMALIES));
          results.judgeNone(of + ": no error", entrant.row().get(Turn.ERRORS));
        }
      }
      return results;
    }
  }

  /** Returns how many of them have missed their limit. */
  private static int addInteractions(Results results, String part, Round round) {
    int late = 0;
    for (Interaction interaction : Interaction.values()) {
      Histogram answers = round.byKind().get(interaction.name());
      if (answers != null) {
        double millis = (double) answers.getValueAtPercentile(90) / 1e6;
        Row row = results.row(part, interaction.name().toLowerCase(Locale.ROOT).replace('_', ' '));
        row.add("share %", 100.0 * (double) answers.getTotalCount() / (double) round.answered());
        row.add(NINETIETH, millis);
        row.add("limit ms", 1000.0 * interaction.limitSeconds);
        late += millis > 1000.0 * interaction.limitSeconds ? 1 : 0;
      }
    }
    if (round.answered() > 0) {
      results.bars(part, NINETIETH);
    }
    return late;
  }
}
