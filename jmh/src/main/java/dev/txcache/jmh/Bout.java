package dev.txcache.jmh;

import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.function.DoublePredicate;
import java.util.regex.Pattern;
import org.openjdk.jmh.annotations.Mode;
import org.openjdk.jmh.profile.GCProfiler;
import org.openjdk.jmh.results.IterationResult;
import org.openjdk.jmh.results.Result;
import org.openjdk.jmh.runner.Runner;
import org.openjdk.jmh.runner.RunnerException;
import org.openjdk.jmh.runner.options.OptionsBuilder;
import org.openjdk.jmh.runner.options.TimeValue;
import org.openjdk.jmh.runner.options.VerboseMode;

/** Runs one benchmark in a fork, and sorts its iterations into the rounds of each side. */
final class Bout {
  static final String TIME = "ns";
  static final String BYTES = "bytes";
  static final String ROUND_TRIPS = "round trips";
  static final String BORROWS = "connections borrowed";
  static final String COMMITS = "commits/s";

  private final Results results;
  private final String part;

  /**
   * How long to run.
   *
   * @param warmUps turns of each side
   * @param turns of each side in one round, whose figure is their median
   */
  record Plan(Path urlFile, int warmUps, int rounds, int turns, int turnMillis) {
    /** A path that waits for the database makes few calls a second, and the JIT counts calls. */
    Plan forSlowCalls() {
      return new Plan(urlFile, 4 * warmUps, rounds, 3 * turns, turnMillis);
    }
  }

  Bout(Results results, String part, Class<?> benchmark, Enum<?>[] sides, int threads, Plan plan)
      throws RunnerException {
    this.results = results;
    this.part = part;
    List<IterationResult> iterations =
        List.copyOf(
            new Runner(
                    new OptionsBuilder()
                        .include(Pattern.quote(benchmark.getName() + "."))
                        .mode(Mode.AverageTime)
                        .timeUnit(TimeUnit.NANOSECONDS)
                        .threads(threads)
                        .forks(1)
                        .jvmArgsAppend("-D" + Sides.URL_FILE + "=" + plan.urlFile)
                        .warmupIterations(plan.warmUps * sides.length)
                        .warmupTime(TimeValue.milliseconds(plan.turnMillis))
                        .measurementIterations(plan.rounds * plan.turns * sides.length)
                        .measurementTime(TimeValue.milliseconds(plan.turnMillis))
                        .addProfiler(GCProfiler.class)
                        .shouldFailOnError(true)
                        .verbosity(VerboseMode.SILENT)
                        .build())
                .runSingle()
                .getAggregatedResult()
                .getIterationResults());
    for (int round = 0; round < plan.rounds; round++) {
      for (int side = 0; side < sides.length; side++) {
        Map<String, List<Double>> figures = new LinkedHashMap<>();
        for (int turn = round * plan.turns; turn < (round + 1) * plan.turns; turn++) {
          figuresOf(iterations.get(turn * sides.length + side))
              .forEach(
                  (metric, value) ->
                      figures.computeIfAbsent(metric, absent -> new ArrayList<>()).add(value));
        }
        Row row = row(sides[side]);
        figures.forEach((metric, values) -> row.add(metric, Results.median(values)));
      }
    }
  }

  private static Map<String, Double> figuresOf(IterationResult iteration) {
    double calls = (double) iteration.getMetadata().getAllOps();
    double nanos = iteration.getPrimaryResult().getScore();
    Map<String, Double> figures = new LinkedHashMap<>();
    figures.put(TIME, nanos);
    figures.put(BYTES, count(iteration, "gc.alloc.rate.norm"));
    figures.put(ROUND_TRIPS, count(iteration, "roundTrips") / calls);
    if (iteration.getSecondaryResults().containsKey("commits")) {
      figures.put(COMMITS, count(iteration, "commits") * 1e9 / (nanos * calls));
    }
    if (iteration.getBenchmarkParams().getBenchmark().startsWith(TenHits.class.getName())) {
      figures.put(BORROWS, count(iteration, "borrows"));
    }
    return figures;
  }

  /** JMH leaves out an allocation rate of zero. */
  private static double count(IterationResult iteration, String name) {
    Result<?> result = iteration.getSecondaryResults().get(name);
    return result == null ? 0 : result.getScore();
  }

  Row row(Enum<?> side) {
    String words =
        side.name()
            .toLowerCase(Locale.ROOT)
            .replace('_', ' ')
            .replace("txcache", "TxCache")
            .replace("caffeine", "Caffeine");
    return results.row(part, Character.toUpperCase(words.charAt(0)) + words.substring(1));
  }

  /** Adds to a side its time as a multiple of another's. */
  Results.Series ratio(String metric, Enum<?> side, Enum<?> peer) {
    return row(side).addRatio(metric, row(side).get(TIME), row(peer).get(TIME));
  }

  void judge(String target, Results.Series rounds, DoublePredicate isMet) {
    results.judge(part + ": " + target, rounds, isMet);
  }
}
