package dev.txcache.harness.experiments.applications;

import static java.util.Objects.requireNonNull;

import dev.txcache.harness.auction.Auctions;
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
import dev.txcache.harness.rubis.Bidder;
import dev.txcache.harness.rubis.Rubis;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;

/**
 * RUBiS at each staleness, with pin retention and without.
 *
 * <p>Staleness runs by the clock, so a contender that waited for its turn would lose what it was
 * allowed. Each therefore runs without a break: for the longest staleness to warm up, and then down
 * through the others, each of which finds all the past that it needs.
 */
public final class StalenessBenchmark {
  private static final String PART = "Bidding";

  private StalenessBenchmark() {}

  public static Results run(Setup setup) throws Exception {
    List<Integer> limits =
        setup
            .size()
            .of(
                List.of(1, 0),
                List.of(120, 30, 10, 5, 1, 0),
                List.of(120, 60, 30, 20, 10, 5, 1, 0));
    Pace warmUp = setup.pace(setup.size().seconds(0.2, 30, 120));
    int rounds = setup.size().of(1, 3, 3);
    Pace pace = setup.pace(setup.size().seconds(0.2, 2, 20));
    Rubis rubis = RubisBenchmark.workload(setup);
    Results results = null;
    for (boolean retains : List.of(false, true)) {
      try (Field field = new Field(setup, rubis)) {
        List<String> properties =
            new ArrayList<>(
                List.of("txcache.pin-retention=" + (retains ? limits.get(0) : 0) + "s"));
        rubis
            .application()
            .readTheClock()
            .forEach(
                cache -> properties.add("txcache.max-age." + cache + "=" + limits.get(0) + "s"));
        Node node = field.enter(Contender.TXCACHE, properties.toArray(String[]::new));
        field.prime();
        if (results == null) {
          results =
              Results.begin(
                  "staleness",
                  Figures.text(
                      "RUBiS with %s. %s. Each contender fills its cache, warms up for %s s at the longest staleness, and then runs %d rounds of %s s at each, from the longest down."
                          + " They do not take turns, since staleness runs by the clock. The pin retention, and the maximum age of the lists that read the clock, are the longest staleness throughout.",
                      rubis.describe(),
                      setup.describeLoad(),
                      Figures.seconds(warmUp.length()),
                      rounds,
                      Figures.seconds(pace.length())),
                  field.machine());
        }
        List<Bidder> bidders = rubis.bidders(node.front(Auctions.class), setup.clients());
        for (int limit : limits) {
          bidders.forEach(bidder -> bidder.allow(Duration.ofSeconds(limit)));
          Row row = results.row(PART, retains ? "TxCache, pins retained" : "TxCache", limit);
          Race.run(
              List.of(new Race.Entrant(row, node, bidders)),
              limit == limits.get(0) ? warmUp : Pace.requestsEach(0),
              rounds,
              pace,
              Turn::addSpeedAndCost);
        }
      }
    }
    requireNonNull(results).lines(PART, "staleness s", Turn.THROUGHPUT, Turn.HIT_RATE);
    results
        .published()
        .add("Ports et al., OSDI 2010: a clear gain at 5 to 10 s, which flattens near 30 s.");
    results.judgeNone("No error", results.all(PART, Turn.ERRORS));
    results.judgeNone("No anomaly", results.all(PART, Turn.ANOMALIES));
    return results;
  }
}
