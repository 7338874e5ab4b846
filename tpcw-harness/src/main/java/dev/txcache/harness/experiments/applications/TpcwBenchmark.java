package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.bookstore.Storefront;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.tpcw.Mix;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Tpcw;
import java.util.List;

/** The bookstore under every contender, with no think time. */
public final class TpcwBenchmark {
  private static final double TARGET = 10;

  private static final String LATER_SCANS = "scans beyond one for each word";
  private static final String WORD_SCANS =
      "SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelid = 'item_to_tsvector_idx'::regclass";

  private TpcwBenchmark() {}

  public static Results run(Setup setup, List<Mix> mixes) throws Exception {
    Tpcw tpcw = new Tpcw(setup.size() == Size.SMOKE ? Scale.TOY : Scale.STANDARD, setup.seed());
    try (Field field = new Field(setup, tpcw)) {
      Comparison comparison = new Comparison("tpcw", setup, tpcw, field, 3);
      for (Mix mix : mixes) {
        Row own =
            comparison.run(
                mix.label,
                node -> tpcw.browsers(node.front(Storefront.class), mix, setup.clients()));
        if (mix != Mix.ORDERING && comparison.judgesSpeed()) {
          comparison
              .results()
              .judge(
                  mix.label + ": 10 times no cache",
                  own.get(Comparison.SPEED_UP),
                  ratio -> ratio >= TARGET);
        }
      }
      for (Node node : comparison.nodes()) {
        if (node.contender() == Contender.TXCACHE) {
          Row row = comparison.results().row("The word index", node.contender().label());
          row.add(
              LATER_SCANS,
              Math.max(
                  0, Sql.query(node.url(), Double.class, WORD_SCANS) - tpcw.scale().titleWords()));
          comparison
              .results()
              .judge(
                  "TxCache does without the word index once it is filled",
                  row.get(LATER_SCANS),
                  scans -> scans == 0);
        }
      }
      return comparison.finish();
    }
  }
}
