package dev.txcache.harness.experiments;

import dev.txcache.harness.bookstore.Bookstore;
import dev.txcache.harness.bookstore.HandWrittenEvictions;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.CountingCaffeine;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.report.Report;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.tpcw.Loader;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Shopper;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.function.Function;

/** The bookstore under three contenders, each on its own copy of the same data. */
public final class Demo {
  private static final int SHOPPERS = 8;
  private static final List<Contender> CONTENDERS =
      List.of(Contender.NO_CACHE, Contender.CAFFEINE, Contender.TXCACHE);

  private final Server server;
  private final boolean quick;

  public Demo(Server server, boolean quick) {
    this.server = server;
    this.quick = quick;
  }

  /** Returns whether TxCache served every request, and with no anomaly. */
  public boolean run() throws Exception {
    Scale scale = quick ? new Scale(1_000, 1) : new Scale(10_000, 10);
    Loader.load(server.createDatabase("store", "template1"), scale);
    String method =
        String.format(
            Locale.ROOT,
            "%,d books, %,d customers, %d shoppers who browse and buy without pause",
            scale.items(),
            scale.customers(),
            SHOPPERS);
    Results results = Results.begin("demo", method, server.describe());

    try (Race race = new Race()) {
      for (Contender contender : CONTENDERS) {
        String url =
            server.createDatabase("store_" + contender.name().toLowerCase(Locale.ROOT), "store");
        List<Class<?>> beans = new ArrayList<>(List.of(Bookstore.class, CountingCaffeine.class));
        if (contender.needsEvictions()) {
          beans.add(HandWrittenEvictions.class);
        }
        Node node = new Node(contender, url, beans);
        race.enter(node, Shopper.crowd(node.bean(Bookstore.class), scale, SHOPPERS));
      }
      race.run(results, quick ? 1 : 2, quick ? 1 : 4, Duration.ofSeconds(quick ? 1 : 4));
    }
    print(results);
    String name = Contender.TXCACHE.label();
    return results.get(name, Race.WRONG).sum() + results.get(name, Race.ERRORS).sum() == 0;
  }

  private static void print(Results results) {
    List<List<String>> rows = new ArrayList<>();
    rows.add(List.of("", "pages/s (range)", "p50 ms", "p99 ms", "hit rate", "anomalies", "errors"));
    for (Contender contender : CONTENDERS) {
      Function<String, Results.Series> series = metric -> results.get(contender.label(), metric);
      rows.add(
          List.of(
              contender.label() + (contender.needsEvictions() ? " + evictions" : ""),
              Report.spread(series.apply(Race.THROUGHPUT)),
              Report.number(series.apply(Race.MEDIAN).median()),
              Report.number(series.apply(Race.TAIL).median()),
              Report.number(series.apply(Race.HIT_RATE).median()) + "%",
              Report.number(series.apply(Race.WRONG).sum()),
              Report.number(series.apply(Race.ERRORS).sum())));
    }
    System.out.print(
        """

        TPC-W bookstore: %s.
        %s.

        %s
        An anomaly is a product page whose stock and sales disagree, or that lacks a purchase
        which had been confirmed before it was asked for.
        """
            .formatted(results.method(), results.machine(), Report.align(rows)));
  }
}
