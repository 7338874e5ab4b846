package dev.txcache.harness.experiments.failover;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Request;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Load;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.sites.Original;
import dev.txcache.harness.sites.SplitStore;
import dev.txcache.harness.sites.Till;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Response time against offered load, for the two requests that the paper measured. */
final class LoadCurves {
  private static final String RESPONSE = "p50 ms";
  private static final String TO_ONE_SIBLING = "to one sibling";

  /**
   * With an original, every request first runs one that is left prepared at one site, and its time
   * counts.
   */
  private enum Curve {
    PLAIN("Stock two-phase commit", false, false),
    ONE_SIBLING("One sibling", true, false),
    TWO_SIBLINGS("Two siblings", true, true),
    STOCK("Stock strategy", false, false),
    STOCK_RETRIED("Stock strategy, retried", false, true);

    final String label;
    final boolean isPatched;
    final boolean hasOriginal;

    Curve(String label, boolean isPatched, boolean hasOriginal) {
      this.label = label;
      this.isPatched = isPatched;
      this.hasOriginal = hasOriginal;
    }
  }

  /** One application server and its stand-in, for one client. */
  private record Pair(Till till, Original original) {}

  private final class Requester implements Client {
    private final Curve curve;
    private final Till.Job job;
    private final Pair pair;
    private Till.@Nullable Outcome outcome;

    Requester(Curve curve, Till.Job job, Pair pair) {
      this.curve = curve;
      this.job = job;
      this.pair = pair;
    }

    @Override
    public boolean request() throws Exception {
      UUID id = Request.newId();
      int number = numbers.incrementAndGet();
      if (curve.hasOriginal) {
        pair.original.hang(id, job, number, 1);
      }
      outcome =
          curve == Curve.PLAIN
              ? pair.till.inTwoPhases(id, job, number)
              : pair.till.exactlyOnce(id, job, number);
      return !outcome.till().equals(Original.NAME);
    }

    @Override
    public void tidyUp() throws Exception {
      if (curve.hasOriginal && !pair.original.resume().equals(outcome)) {
        throw new IllegalStateException("The original and its retry have different results.");
      }
    }
  }

  private final Setup setup;
  private final Map<Till.Job, List<Integer>> rates = new EnumMap<>(Till.Job.class);
  private final int rounds;
  private final Duration length;
  private final AtomicInteger numbers = new AtomicInteger();

  LoadCurves(Setup setup) {
    this.setup = setup;
    rates.put(
        Till.Job.BUY_CONFIRM,
        setup
            .size()
            .of(
                List.of(20),
                List.of(25, 100, 400, 1500),
                List.of(10, 25, 50, 100, 200, 400, 700, 1500)));
    rates.put(
        Till.Job.ADMIN_CONFIRM,
        setup
            .size()
            .of(
                List.of(20),
                List.of(10, 25, 100, 300),
                List.of(10, 25, 50, 75, 100, 150, 200, 300)));
    rounds = setup.size().of(1, 2, 3);
    length = setup.size().seconds(0.2, 1, 10);
  }

  /** Returns the most requests that it will make. */
  int requests() {
    return rates.values().stream()
            .flatMap(List::stream)
            .mapToInt(rate -> (int) (rate * length.toMillis() / 1000 + 1))
            .sum()
        * Curve.values().length
        * (rounds + 1);
  }

  String method() {
    return Figures.text(
        " For the curves, %d clients offer each load for %d rounds of %s s, and a request is timed from when it was due. Only the siblings' servers are patched."
            + " With two siblings, or a retry, every request first leaves an original prepared at one site. On stock its session at the other is ended, so it must connect again each time. A peak is the most that a round served at any load.",
        setup.clients(), rounds, Figures.seconds(length));
  }

  /** The stores must have carts that nobody has bought, from the given one on. */
  void run(Results results, SplitStore patched, SplitStore stock, int firstCart) throws Exception {
    numbers.set(firstCart - 1);
    try (Resources resources = new Resources()) {
      Function<SplitStore, List<Pair>> pairs =
          store ->
              Stream.generate(
                      () ->
                          new Pair(
                              resources.add(new Till("retry", store)),
                              resources.add(new Original(store))))
                  .limit(setup.clients())
                  .toList();
      List<Pair> onPatched = pairs.apply(patched);
      List<Pair> onStock = pairs.apply(stock);
      for (Map.Entry<Till.Job, List<Integer>> job : rates.entrySet()) {
        String part = job.getKey().label;
        List<Integer> offered = job.getValue();
        if (job.getKey() == Till.Job.ADMIN_CONFIRM) {
          // It reads the latest orders, which by now differ between the two stores.
          patched.forgetPurchases();
          stock.forgetPurchases();
        }
        Map<Curve, Double> peaks = new EnumMap<>(Curve.class);
        boolean hasPeaks = false;
        Progress progress = new Progress(part, (long) rounds * offered.size() + 1);
        for (int turn = -1; turn < rounds * offered.size(); turn++) {
          int rate = offered.get(turn < 0 ? offered.size() / 2 : turn % offered.size());
          int first = numbers.get();
          for (Curve curve : Curve.values()) {
            if (job.getKey() == Till.Job.ADMIN_CONFIRM) {
              // Its cost varies with the book, so every curve gets the same books.
              numbers.set(first);
            }
            SplitStore store = curve.isPatched ? patched : stock;
            long ended = store.sessionsEnded();
            Round round =
                Load.run(
                    (curve.isPatched ? onPatched : onStock)
                        .stream().map(pair -> new Requester(curve, job.getKey(), pair)).toList(),
                    Pace.atRate(rate, length));
            if (turn >= 0) {
              Row row = results.row(part, curve.label, rate);
              add(row, round);
              peaks.merge(curve, round.perSecond(), Math::max);
              row.add(
                  "sessions ended a request",
                  (double) (store.sessionsEnded() - ended)
                      / (double) Math.max(1, round.answered()));
            } else if (round.wrong() + round.errors() > 0) {
              throw new IllegalStateException(
                  curve.label + " failed while warming up, for the reason above.");
            }
          }
          if (turn >= 0 && turn % offered.size() == offered.size() - 1) {
            // A load that one sibling keeps up with does not show its peak.
            if (requireNonNull(peaks.get(Curve.ONE_SIBLING)) < 0.95 * rate) {
              addPeaks(results, part, peaks);
              hasPeaks = true;
            }
            peaks.clear();
          }
          progress.advance(1);
        }
        double published = job.getKey() == Till.Job.BUY_CONFIRM ? 0.67 : 0.75;
        if (hasPeaks) {
          results.judge(
              part + ": two siblings keep " + published + " of the peak",
              results.get(peakOf(part, Curve.TWO_SIBLINGS), TO_ONE_SIBLING),
              ratio -> ratio >= published);
        }
        results.lines(part, "offered requests/s", RESPONSE, Turn.THROUGHPUT);
        results.judgeNone(part + ": no error", results.all(part, Turn.ERRORS));
      }
    }
    results
        .published()
        .add(
            "Romano and Quaglia, DSN 2008: one instance took about 2% longer than stock PostgreSQL at 10 to 100 requests a second."
                + " With a sibling for every request, peak throughput fell by 33% for Buy Confirm and 25% for Admin Confirm.");
  }

  private static String peakOf(String part, Curve curve) {
    return part + " at its peak: " + curve.label;
  }

  private static void addPeaks(Results results, String part, Map<Curve, Double> peaks) {
    peaks.forEach(
        (curve, peak) -> {
          results.add(peakOf(part, curve), Turn.THROUGHPUT, peak);
          results.add(
              peakOf(part, curve),
              TO_ONE_SIBLING,
              peak / requireNonNull(peaks.get(Curve.ONE_SIBLING)));
        });
  }

  private static void add(Row row, Round round) {
    row.add(RESPONSE, round.millisAt(50));
    row.add(Turn.TAIL, round.millisAt(99));
    row.add(Turn.THROUGHPUT, round.perSecond());
    row.add("unsent", (double) round.unsent());
    row.add(Turn.ERRORS, (double) (round.errors() + round.wrong()));
  }
}
