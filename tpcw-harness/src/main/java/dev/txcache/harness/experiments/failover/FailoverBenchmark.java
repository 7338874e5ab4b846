package dev.txcache.harness.experiments.failover;

import static java.util.Objects.requireNonNull;

import ch.qos.logback.classic.Level;
import ch.qos.logback.classic.Logger;
import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.PrivateServer;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.sites.Distance;
import dev.txcache.harness.sites.Original;
import dev.txcache.harness.sites.SplitStore;
import dev.txcache.harness.sites.Till;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Tpcw;
import java.io.IOException;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.function.ToDoubleFunction;
import java.util.stream.DoubleStream;
import java.util.stream.Stream;
import org.HdrHistogram.Histogram;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * What exactly-once costs Buy Confirm over two sites, when nothing fails and when the original
 * hangs.
 */
public final class FailoverBenchmark {
  private static final Duration FAR = Duration.ofMillis(20);
  private static final String CONNECTIONS = "max_connections = 200";
  private static final Till.Job JOB = Till.Job.BUY_CONFIRM;
  private static final String DISTRIBUTION = "Distribution of fail-over latency";
  private static final String MILLIS = "ms";
  private static final String TO_PLAIN = "to plain";
  private static final String TO_NORMAL = "to normal";
  private static final String FAR_MILLIS = "ms at 20 ms";
  private static final String TO_STOCK = "to stock at 20 ms";
  private static final String ROUND_TRIPS = "round trips";
  private static final String SYNCS = "syncs";
  private static final String RETRY_WINS = "retry wins %";

  private enum Way {
    PLAIN("Plain 2PC"),
    SIBLINGS("Siblings"),
    STOCK("Stock"),
    ONE_PLAIN("Plain transaction"),
    ONE_STOCK("One stock site");

    final String label;

    Way(String label) {
      this.label = label;
    }

    Way baseline() {
      return this == ONE_PLAIN || this == ONE_STOCK ? ONE_PLAIN : PLAIN;
    }
  }

  /** A kind of request. If there is an original, it hangs after preparing at so many sites. */
  private record Case(Way way, @Nullable Integer prepared) {
    String name() {
      return prepared == null
          ? way.label
          : way.label
              + ", original "
              + List.of("running", "prepared at one", "prepared at both").get(prepared);
    }
  }

  private record Sample(double millis, long roundTrips, boolean retryWon) {}

  private static final List<Case> NORMAL =
      Stream.of(Way.values()).map(way -> new Case(way, null)).toList();
  private static final List<Case> FAILING =
      Stream.of(Way.SIBLINGS, Way.STOCK)
          .flatMap(way -> Stream.of(0, 1, 2).map(prepared -> new Case(way, prepared)))
          .toList();
  private static final List<Case> ALL = Stream.concat(NORMAL.stream(), FAILING.stream()).toList();

  /** The application servers of both stores, at one distance from their sites. */
  private final class Servers implements AutoCloseable {
    private final List<Distance> distances = new ArrayList<>();
    private final Till tillOfSiblings;
    private final Till tillOfStock;
    private final Till tillOfOneSite;
    private final Original originalOfSiblings = new Original(siblings);
    private final Original originalOfStock = new Original(stock);

    Servers(boolean isFar) throws IOException {
      tillOfSiblings = new Till("retry", isFar ? far(siblings) : siblings);
      tillOfStock = new Till("retry", isFar ? far(stock) : stock);
      tillOfOneSite = new Till("retry", isFar ? far(oneSite) : oneSite);
    }

    private SplitStore far(SplitStore store) throws IOException {
      Distance toOrders = new Distance(store.ordersUrl(), FAR);
      Distance toStock = store.isOneSite() ? toOrders : new Distance(store.stockUrl(), FAR);
      Stream.of(toOrders, toStock).distinct().forEach(distances::add);
      return new SplitStore(toOrders.url(), toStock.url(), store.items(), store.firstOrders());
    }

    Sample sample(Case of) throws Exception {

      Original original = of.way == Way.STOCK ? originalOfStock : originalOfSiblings;
      UUID id = Request.newId();
      int cart = ++lastCart;
      if (of.prepared != null) {
        original.hang(id, JOB, cart, of.prepared);
      }
      long trips = roundTrips();
      long start = System.nanoTime();
      Till.Outcome purchase =
          switch (of.way) {
            case PLAIN -> tillOfSiblings.inTwoPhases(id, JOB, cart);
            case SIBLINGS -> tillOfSiblings.exactlyOnce(id, JOB, cart);
            case STOCK -> tillOfStock.exactlyOnce(id, JOB, cart);
            case ONE_PLAIN -> tillOfOneSite.inOneTransaction(JOB, cart);
            case ONE_STOCK -> tillOfOneSite.exactlyOnce(id, JOB, cart);
          };
      Sample sample =
          new Sample(
              (double) (System.nanoTime() - start) / 1e6,
              roundTrips() - trips,
              !purchase.till().equals(Original.NAME));
      if (of.prepared != null && !original.resume().equals(purchase)) {
        throw new IllegalStateException("The original and its retry have different results.");
      }
      return sample;
    }

    private long roundTrips() {
      return distances.stream().mapToLong(Distance::roundTrips).sum();
    }

    /** Takes turns among the cases, in a new order each time. */
    Map<Case, List<Sample>> round(List<Case> cases, int turns) throws Exception {
      Map<Case, List<Sample>> samples = new HashMap<>();
      List<Case> order = new ArrayList<>(cases);
      for (int turn = 0; turn < turns; turn++) {
        Collections.shuffle(order, random);
        for (Case each : order) {
          samples.computeIfAbsent(each, key -> new ArrayList<>()).add(sample(each));
        }
      }
      return samples;
    }

    @Override
    public void close() throws IOException {
      List.of(tillOfSiblings, tillOfStock, tillOfOneSite).forEach(Till::close);
      List.of(originalOfSiblings, originalOfStock).forEach(Original::close);
      for (Distance distance : distances) {
        distance.close();
      }
    }
  }

  private final Random random = new Random(1);
  private final int warmUps;
  private final int rounds;
  private final int normalTurns;
  private final int failingTurns;
  private final int farTurns;
  private final Tpcw tpcw;
  private final int carts;
  private final SplitStore siblings;
  private final SplitStore stock;
  private final SplitStore oneSite;
  private final Results results;
  private int lastCart;

  private FailoverBenchmark(Setup setup, Server first, Server second, LoadCurves curves)
      throws IOException, SQLException {
    warmUps = setup.size().of(1, 3, 5);
    rounds = setup.size().of(1, 3, 9);
    normalTurns = setup.size().of(10, 300, 500);
    failingTurns = setup.size().of(2, 30, 40);
    // The median of three is proof against one request that the scheduler has cut in two.
    farTurns = 3;
    tpcw = new Tpcw(setup.size() == Size.SMOKE ? Scale.TOY : new Scale(100_000, 10), setup.seed());
    carts =
        curves.requests()
            + (warmUps + rounds + 1)
                * (NORMAL.size() * normalTurns + ALL.size() * (failingTurns + farTurns));
    siblings = SplitStore.create(first, second, tpcw, carts, "CREATE EXTENSION mip");
    stock = SplitStore.create(first, second, tpcw, carts, Coordinator.stockSchema());
    oneSite = SplitStore.unsplit(first, tpcw, carts, Coordinator.stockSchema());
    results =
        Results.begin(
            "failover",
            "One client buys carts of %d items, with orders on one patched server and stock on another, or for one site both on the first. The cases take turns; a round is the median of %d normal requests, of %d fail-overs, or of %d requests with each site 20 ms away. There are %d rounds. A fail-over is timed from the retry's start to its reply, while the original hangs. Its syncs include the original's."
                    .formatted(
                        SplitStore.LINES_PER_CART, normalTurns, failingTurns, farTurns, rounds)
                + curves.method(),
            first.describe());
  }

  public static Results run(Setup setup) throws Exception {
    // The pools would report each original's connection that is ended.
    ((Logger) LoggerFactory.getLogger(org.slf4j.Logger.ROOT_LOGGER_NAME)).setLevel(Level.ERROR);
    // Nor are they to test a connection that has lain idle while another case had its turn.
    System.setProperty("com.zaxxer.hikari.aliveBypassWindowMs", "3600000");
    try (Server first = new PrivateServer(PrivateServer.Kind.PATCHED, CONNECTIONS);
        Server second = new PrivateServer(PrivateServer.Kind.PATCHED, CONNECTIONS)) {
      LoadCurves curves = new LoadCurves(setup);
      FailoverBenchmark benchmark = new FailoverBenchmark(setup, first, second, curves);
      Progress progress =
          new Progress("Running", benchmark.warmUps + 2L * benchmark.rounds + ALL.size());
      benchmark.timeNear(progress);
      benchmark.timeFar(progress);
      benchmark.countSyncs(progress);
      benchmark.judge();
      benchmark.offerLoad(curves);
      return benchmark.results;
    }
  }

  private void offerLoad(LoadCurves curves) throws Exception {
    try (Server first = new PrivateServer(PrivateServer.Kind.STOCK, CONNECTIONS);
        Server second = new PrivateServer(PrivateServer.Kind.STOCK, CONNECTIONS)) {
      curves.run(
          results,
          siblings,
          SplitStore.create(first, second, tpcw, carts, Coordinator.stockSchema()),
          lastCart + 1);
    }
  }

  private void timeNear(Progress progress) throws Exception {
    Map<Case, Histogram> spreads = new LinkedHashMap<>();
    try (Servers servers = new Servers(false)) {
      for (int round = -warmUps; round < rounds; round++) {
        Map<Case, List<Sample>> normal = servers.round(NORMAL, normalTurns);
        // Normal requests are among these too, to be as cold as the fail-overs are.
        Map<Case, List<Sample>> failing = servers.round(ALL, failingTurns);
        progress.advance(1);
        for (Case each : round < 0 ? List.<Case>of() : NORMAL) {
          results.add(each.name(), MILLIS, millis(normal, each));
          results.add(
              each.name(),
              TO_PLAIN,
              millis(normal, each) / millis(normal, new Case(each.way.baseline(), null)));
        }
        for (Case each : round < 0 ? List.<Case>of() : FAILING) {
          results.add(each.name(), MILLIS, millis(failing, each));
          requireNonNull(failing.get(each))
              .forEach(
                  sample ->
                      spreads
                          .computeIfAbsent(each, key -> new Histogram(3))
                          .recordValue((long) (sample.millis * 1e6)));
          results.add(
              each.name(),
              TO_NORMAL,
              millis(failing, each) / millis(failing, new Case(each.way, null)));
          results.add(
              each.name(),
              RETRY_WINS,
              100.0
                  * (double)
                      requireNonNull(failing.get(each)).stream().filter(Sample::retryWon).count()
                  / failingTurns);
        }
      }
    }
    spreads.forEach(
        (each, times) ->
            DoubleStream.of(10, 25, 50, 75, 90, 99)
                .forEach(
                    percentile ->
                        results
                            .row(DISTRIBUTION, each.name(), percentile)
                            .add(MILLIS, (double) times.getValueAtPercentile(percentile) / 1e6)));
    results.lines(DISTRIBUTION, "percentile", MILLIS);
    results.bars("", MILLIS, FAR_MILLIS);
  }

  private void timeFar(Progress progress) throws Exception {
    try (Servers servers = new Servers(true)) {
      servers.round(NORMAL, warmUps + 1);
      for (int round = 0; round < rounds; round++) {
        Map<Case, List<Sample>> samples = servers.round(ALL, farTurns);
        for (Case each : ALL) {
          results.add(each.name(), FAR_MILLIS, millis(samples, each));
          results.add(each.name(), ROUND_TRIPS, median(samples, each, Sample::roundTrips));
          if (each.way == Way.SIBLINGS) {
            results.add(
                each.name(),
                TO_STOCK,
                millis(samples, each) / millis(samples, new Case(Way.STOCK, each.prepared)));
          }
        }
        progress.advance(1);
      }
    }
  }

  private void countSyncs(Progress progress) throws Exception {
    for (Case each : ALL) {
      long before = siblings.walSyncs();
      try (Servers servers = new Servers(false)) {
        servers.round(List.of(each), failingTurns);
      }
      results.add(each.name(), SYNCS, (double) (siblings.walSyncs() - before) / failingTurns);
      progress.advance(1);
    }
  }

  private void judge() {
    results.judge(
        "Siblings within 5% of plain two-phase commit",
        results.get(Way.SIBLINGS.label, TO_PLAIN), ratio -> ratio <= 1.05);
    results.judge(
        "One stock site within 15% of a plain transaction",
        results.get(Way.ONE_STOCK.label, TO_PLAIN), ratio -> ratio <= 1.15);
    for (Case each : FAILING) {
      if (each.way == Way.SIBLINGS) {
        results.judge(
            each.name() + ": within 1.5 times a normal request",
            results.get(each.name(), TO_NORMAL),
            ratio -> ratio <= 1.5);
        results.judge(
            each.name() + ": ahead of stock at 20 ms",
            results.get(each.name(), TO_STOCK),
            ratio -> ratio < 1);
      }
    }
  }

  private static double millis(Map<Case, List<Sample>> samples, Case of) {
    return median(samples, of, Sample::millis);
  }

  private static double median(
      Map<Case, List<Sample>> samples, Case of, ToDoubleFunction<Sample> metric) {
    return Results.median(
        requireNonNull(samples.get(of)).stream().map(metric::applyAsDouble).toList());
  }
}
