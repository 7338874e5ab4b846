package dev.txcache.harness.report;

import static java.util.Objects.requireNonNull;

import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.DoublePredicate;
import org.jspecify.annotations.Nullable;

/**
 * All that one run measured. As JSON this is {@code results.json}, which docs/benchmarks.md
 * describes; a change that old readers would misread takes a new format number.
 */
public record Results(
    int format,
    String benchmark,
    String method,
    String machine,
    String startedAt,
    List<Series> series,
    List<Goal> targets) {

  /** One metric of one contender, with a sample for each round. */
  public record Series(String contender, String metric, List<Double> samples) {
    public double median() {
      List<Double> sorted = samples.stream().sorted().toList();
      return (sorted.get((sorted.size() - 1) / 2) + sorted.get(sorted.size() / 2)) / 2;
    }

    public double min() {
      return Collections.min(samples);
    }

    public double max() {
      return Collections.max(samples);
    }

    public double sum() {
      return samples.stream().mapToDouble(Double::doubleValue).sum();
    }
  }

  public record Goal(String target, String verdict) {}

  public static Results begin(String benchmark, String method, String machine) {
    return new Results(
        1,
        benchmark,
        method,
        machine,
        Instant.now().toString(),
        new ArrayList<>(),
        new ArrayList<>());
  }

  public void add(String contender, String metric, double sample) {
    Series found = find(contender, metric);
    if (found == null) {
      found = new Series(contender, metric, new ArrayList<>());
      series.add(found);
    }
    found.samples.add(sample);
  }

  public @Nullable Series find(String contender, String metric) {
    return series.stream()
        .filter(each -> each.contender.equals(contender) && each.metric.equals(metric))
        .findFirst()
        .orElse(null);
  }

  public Series get(String contender, String metric) {
    return requireNonNull(find(contender, metric), metric);
  }

  /** Judges a target by every round. Rounds on both sides of it settle nothing. */
  public void judge(String target, Series rounds, DoublePredicate isMet) {
    long met = rounds.samples.stream().filter(isMet::test).count();
    targets.add(
        new Goal(
            target, met == rounds.samples.size() ? "met" : met == 0 ? "missed" : "inconclusive"));
  }
}
