package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.contenders.Application;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.contenders.Workload;
import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.DoublePredicate;
import java.util.function.Function;

/** Every contender on one workload, and the targets that hold for every mix. */
final class Comparison {
  static final String SPEED_UP = "times no cache";
  static final String DATABASE_SPEED_UP = "times no cache, by database CPU";

  private static final String RATIOS = "TxCache against the others";
  private static final String CODE = "What each needed";

  private final Setup setup;
  private final List<Node> nodes = new ArrayList<>();
  private final Results results;
  private final Application application;
  private final Pace warmUp;
  private final int rounds;
  private final Pace pace;

  /**
   * Enters the contenders, and fills their caches. A turn of 30 s spans all the staleness that is
   * allowed.
   */
  Comparison(String name, Setup setup, Workload workload, Field field, double quickSeconds)
      throws Exception {
    this.setup = setup;
    this.application = workload.application();
    this.warmUp = setup.pace(setup.size().seconds(0.1, 1.2, 15));
    this.rounds = setup.size().of(1, 3, 3);
    this.pace = setup.pace(setup.size().seconds(0.3, quickSeconds, 30));
    for (Contender contender : Contender.available(Contender.values())) {
      boolean repeatsNoCache =
          (contender == Contender.NO_CACHE_EXTENSION && setup.database() != null)
              || (contender == Contender.NO_CACHE_INDEXED && workload.fillingIndexes().isEmpty());
      if (!repeatsNoCache) {
        nodes.add(field.enter(contender));
      }
    }
    field.prime();
    this.results =
        Results.begin(
            name,
            Figures.text(
                    "Each contender has its own copy of %s, and a cache that was filled first. %s. They take turns for %d rounds of %s s, after one to warm up, or three at the start."
                        + " Staleness is 30 s where the workload allows it, and pin retention is 0 s. What is stale times out while a contender waits, so a turn shorter than 30 s understates every cache but the ceiling."
                        + " CPU is for each request, and the application's includes its clients.",
                    workload.describe(),
                    setup.describeLoad(),
                    rounds,
                    Figures.seconds(pace.length()))
                + (workload.fillingIndexes().isEmpty()
                    ? ""
                    : " The caches were filled with the help of an index on the words of titles, which no request reaches after that. No cache has only the listed indexes, but for the one row that says otherwise."),
            field.machine());
  }

  /** Returns TxCache's row. */
  Row run(String part, Function<Node, List<? extends Client>> clients) throws Exception {
    Race.run(
        nodes.stream()
            .map(node -> new Race.Entrant(row(part, node.contender()), node, clients.apply(node)))
            .toList(),
        results.series().isEmpty() ? setup.size().of(1, 3, 3) : 1,
        warmUp,
        rounds,
        pace,
        Turn::addSpeedAndCost);
    Row plain = row(part, Contender.NO_CACHE);
    for (Node node : nodes) {
      Row row = row(part, node.contender());
      row.addRatio(SPEED_UP, row.get(Turn.THROUGHPUT), plain.get(Turn.THROUGHPUT));
      if (row.find(Turn.DATABASE_CPU) != null) {
        row.addRatio(DATABASE_SPEED_UP, plain.get(Turn.DATABASE_CPU), row.get(Turn.DATABASE_CPU));
      }
    }
    results.bars(part, judgesSpeed() ? SPEED_UP : Turn.TAIL);
    for (Contender own : List.of(Contender.TXCACHE, Contender.TXCACHE_SERVERS)) {
      results.judgeNone(
          part + ": no anomaly under " + own.label(), row(part, own).get(Turn.ANOMALIES));
      results.judgeNone(part + ": no error under " + own.label(), row(part, own).get(Turn.ERRORS));
    }
    compare(part, Contender.CAFFEINE, "at least level with Caffeine", ratio -> ratio >= 1);
    compare(part, Contender.REDIS, "ahead of Redis", ratio -> ratio > 1);
    compare(
        part,
        Contender.TXCACHE_INCONSISTENT,
        "consistency costs under 3%",
        ratio -> ratio > ConsistencyBenchmark.TARGET);
    return row(part, Contender.TXCACHE);
  }

  /** At a fixed rate all that keep up are equally fast. */
  boolean judgesSpeed() {
    return setup.rate() == 0;
  }

  private void compare(String part, Contender other, String target, DoublePredicate isMet) {
    Results.Series theirs = row(part, other).find(Turn.THROUGHPUT);
    if (theirs != null && judgesSpeed()) {
      results.judge(
          part + ": " + target,
          results
              .row(RATIOS, part)
              .addRatio(
                  "times " + other.label(),
                  row(part, Contender.TXCACHE).get(Turn.THROUGHPUT),
                  theirs),
          isMet);
    }
  }

  List<Node> nodes() {
    return nodes;
  }

  Results results() {
    return results;
  }

  /** Adds the code that each contender needed. */
  Results finish() throws IOException {
    for (Contender contender : List.of(Contender.CAFFEINE, Contender.REDIS, Contender.TXCACHE)) {
      Row row = row(CODE, contender);
      row.add("annotations", (double) application.annotations(contender));
      row.add("time-outs", application.timeOuts(contender));
      row.add("eviction lines", (double) application.evictionLines(contender));
    }
    return results;
  }

  private Row row(String part, Contender contender) {
    return results.row(part, contender.label());
  }
}
