package dev.txcache.harness.experiments.demo;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Tally;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Background;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.report.Table;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Tpcw;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** The bookstore as teams deploy it, under three contenders: on two nodes, beside a batch job. */
public final class Demo {
  private static final List<Contender> CONTENDERS =
      List.of(Contender.NO_CACHE, Contender.CAFFEINE, Contender.TXCACHE);

  private final Setup setup;
  private final boolean isManaged;
  private final Tpcw tpcw;
  private final int pricesASecond;

  public Demo(Setup setup, boolean isManaged) {
    this.isManaged = isManaged;
    this.setup = setup;
    this.tpcw = store(setup);
    // A quick run has few pages in which to meet a changed book.
    this.pricesASecond = setup.size().of(100, 100, 20);
  }

  static Tpcw store(Setup setup) {
    return new Tpcw(setup.size() == Size.FULL ? new Scale(10_000, 10) : Scale.TOY, setup.seed());
  }

  /** Returns whether TxCache served every request, and no wrong page. */
  public boolean run() throws Exception {
    try (Field field = new Field(setup, tpcw);
        Resources resources = new Resources()) {
      List<DemoNode> nodes =
          List.of(resources.add(new DemoNode(setup)), resources.add(new DemoNode(setup)));
      List<TwoNodeStore> stores = new ArrayList<>();
      for (Contender contender : CONTENDERS) {
        String url = isManaged ? field.managedPlace(contender) : field.place(contender);
        stores.add(resources.add(new TwoNodeStore(contender, url, nodes, tpcw, setup.clients())));
      }
      Results results =
          Results.begin(
              "demo",
              "",
              field.machine() + (isManaged ? ", with no extension and no superuser" : ""));
      Background jobs =
          new Background(
              1,
              () -> {
                for (TwoNodeStore store : stores) {
                  store.job.raise(pricesASecond);
                }
              });
      try (jobs) {
        race(stores, results);
      }
      print(stores, results);
      Round own = stores.get(CONTENDERS.indexOf(Contender.TXCACHE)).allTurns();
      return own.wrong() + own.errors() == 0;
    }
  }

  private void race(List<TwoNodeStore> stores, Results results) throws Exception {
    int warmUps = setup.size().of(1, 1, 4);
    int rounds = setup.size().of(1, 1, 7);
    Pace pace =
        setup.size() == Size.FULL ? Pace.closedLoop(Duration.ofSeconds(1)) : Pace.requestsEach(30);
    Progress progress = new Progress("Running", (long) warmUps + rounds);
    List<TwoNodeStore> order = new ArrayList<>(stores);
    for (int round = -warmUps; round < rounds; round++) {
      for (TwoNodeStore store : order) {
        Tally before = store.lookups();
        Round turn = store.takeTurn(pace);
        if (round >= 0) {
          Tally lookups = store.lookups().since(before);
          Row row = results.row("", store.contender.label());
          row.add(Turn.THROUGHPUT, turn.perSecond());
          row.add(Turn.MEDIAN, turn.millisAt(50));
          row.add(Turn.TAIL, turn.millisAt(99));
          row.add(Turn.HIT_RATE, lookups.percent(lookups.hits()));
        }
      }
      Collections.rotate(order, 1);
      progress.advance(1);
    }
  }

  private void print(List<TwoNodeStore> stores, Results results) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(
        List.of(
            "",
            "pages/s (range)",
            "p50 ms",
            "p99 ms",
            "pages",
            "hit rate",
            "wrong pages",
            "errors"));
    StringBuilder examples = new StringBuilder();
    for (TwoNodeStore store : stores) {
      String name = store.contender.label();
      Row row = results.row("", name);
      Round all = store.allTurns();
      rows.add(
          List.of(
              name + (store.contender.needsEvictions() ? " + evictions" : ""),
              Figures.spread(row.get(Turn.THROUGHPUT)),
              Figures.number(row.get(Turn.MEDIAN).median()),
              Figures.number(row.get(Turn.TAIL).median()),
              Figures.number((double) all.answered()),
              Figures.number(row.get(Turn.HIT_RATE).median()) + "%",
              Figures.number((double) all.wrong()),
              Figures.number((double) all.errors())));
      store
          .job
          .wrongPage()
          .ifPresent(page -> examples.append("A wrong page under " + name + ": " + page + ".\n"));
    }
    System.out.print(
        Figures.text(
            """

            TPC-W bookstore: %s, on two nodes.
            %d browsers of the shopping mix never pause, and a batch job raises %d prices a second by SQL.
            %s.

            %s
            %s
            A page is wrong if its price had been replaced over %s s before it was asked for, if it lacks a
            purchase that its node had confirmed, or if it disagrees with itself, as stock can with sales.
            Caffeine evicts on both nodes after each of the application's commits. Nothing tells it of the job's.
            """,
            tpcw.describe(),
            setup.clients(),
            pricesASecond,
            results.machine(),
            new Table(rows).text(),
            examples,
            Figures.seconds(PriceJob.GRACE)));
    if (setup.size() != Size.FULL) {
      System.out.println(
          "This run is too short to warm a cache or the JIT, so its speeds do not count.");
    }
  }
}
