package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Field;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.ColdFiles;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.PrivateServer;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.rubis.Population;
import dev.txcache.harness.rubis.Rubis;
import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;

/** RUBiS at several sizes of cache, with the database in memory and with it bound by its disk. */
public final class CacheSizeBenchmark {
  private static final String MEMORY = "In memory";
  private static final String DISK = "Disk-bound";
  private static final String SMALL_POOL = "shared_buffers = 32MB";

  private final Setup setup;
  private final List<Integer> megabytes;
  private final Pace warmUp;
  private final int rounds;
  private final Pace pace;

  private CacheSizeBenchmark(Setup setup) {
    this.setup = setup;
    this.megabytes =
        setup.size().of(List.of(1), List.of(4, 32, 256), List.of(4, 16, 64, 256, 1024));
    this.warmUp = setup.pace(setup.size().seconds(0.2, 8, 120));
    this.rounds = setup.size().of(1, 2, 3);
    this.pace = setup.pace(setup.size().seconds(0.3, 4, 30));
  }

  public static Results run(Setup setup) throws Exception {
    return new CacheSizeBenchmark(setup).run();
  }

  private Results run() throws Exception {
    Rubis small = RubisBenchmark.workload(setup);
    Rubis large =
        setup.size() == Size.FULL ? new Rubis(Population.DISK_BOUND, setup.seed()) : small;
    Results results;
    try (Field field = new Field(setup, small)) {
      List<Node> nodes = enter(field);
      results =
          Results.begin(
              "cache-size",
              Figures.text(
                  "RUBiS, in memory with %s, and disk-bound with %s. Disk-bound means %s, and data files that are dropped from the page cache every %d ms. %s."
                      + " Each cache starts empty and warms up for %s s; then they take turns for %d rounds of %s s. Staleness is 30 s and pin retention 0 s. CPU and device reads are for each request.",
                  small.describe(),
                  large.describe(),
                  SMALL_POOL,
                  ColdFiles.PERIOD.toMillis(),
                  setup.describeLoad(),
                  Figures.seconds(warmUp.length()),
                  rounds,
                  Figures.seconds(pace.length())),
              field.machine());
      race(results, MEMORY, small, nodes, 2.2, RubisBenchmark.PAPERS_SPEED_UP);
    }
    try (Field field = new Field(setup, large, SMALL_POOL);
        Resources cold = new Resources()) {
      List<Node> nodes = enter(field);
      for (Server server : field.servers()) {
        Sql.execute(server.url(), "CHECKPOINT");
        cold.add(new ColdFiles(((PrivateServer) server).data().resolve("base")));
      }
      race(results, DISK, large, nodes, 1.8, 3.2);
    }
    results
        .published()
        .add(
            "Ports et al., OSDI 2010: in memory, 2.2 to 5.2 times no cache as the cache grows, at 27 to 90% hits; disk-bound, 1.8 to 3.2 times, always at a high hit rate.");
    return results;
  }

  /** Returns the node without a cache, and then one for each size. */
  private List<Node> enter(Field field) throws IOException, SQLException {
    List<Node> nodes = new ArrayList<>(List.of(field.enter(Contender.NO_CACHE)));
    for (int size : megabytes) {
      nodes.add(field.enter(Contender.TXCACHE, "txcache.max-size=" + size + "MB"));
    }
    return nodes;
  }

  private void race(
      Results results,
      String part,
      Rubis rubis,
      List<Node> nodes,
      double papersLowest,
      double papersHighest)
      throws Exception {
    List<Race.Entrant> entrants = new ArrayList<>();
    for (Node node : nodes) {
      String name = node.contender().label();
      Row row =
          entrants.isEmpty()
              ? results.row(part, name)
              : results.row(part, name, megabytes.get(entrants.size() - 1));
      entrants.add(RubisBenchmark.entrant(row, node, rubis, setup));
    }
    Race.run(
        entrants,
        warmUp,
        rounds,
        pace,
        (turn, row) -> {
          turn.addSpeedAndCost(row);
          turn.addDeviceReads(row);
        });
    for (Race.Entrant entrant : entrants) {
      entrant
          .row()
          .addRatio(
              Comparison.SPEED_UP,
              entrant.row().get(Turn.THROUGHPUT),
              entrants.get(0).row().get(Turn.THROUGHPUT));
    }
    results
        .row(part, Results.PUBLISHED + ", smallest cache")
        .add(Comparison.SPEED_UP, papersLowest);
    results
        .row(part, Results.PUBLISHED + ", largest cache")
        .add(Comparison.SPEED_UP, papersHighest);
    results.lines(part, "cache MB", Comparison.SPEED_UP, Turn.HIT_RATE);
    results.judgeNone(part + ": no error", results.all(part, Turn.ERRORS));
    results.judgeNone(part + ": no anomaly", results.all(part, Turn.ANOMALIES));
  }
}
