package dev.txcache.spring.internal.observe;

import dev.txcache.internal.call.Counters;
import dev.txcache.internal.call.Totals;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.session.JdbcSource;
import dev.txcache.internal.store.Miss;
import dev.txcache.spring.internal.cache.CacheSelection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What the endpoint shows of one cacheable method. It holds no argument and no value.
 *
 * @param reasons why calls were not cached, most frequent first
 * @param unshared why lookups and results did not reach the shared tier
 * @param mostInvalidatedBy the table whose writes have cost the most hits, or null
 */
public record MethodReport(
    String method,
    String cache,
    String status,
    long hits,
    long sharedHits,
    Map<String, Long> misses,
    List<ReasonCount> reasons,
    List<ReasonCount> unshared,
    long savedMillis,
    long bytes,
    long verified,
    long mismatches,
    List<Dependency> dependencies,
    @Nullable String mostInvalidatedBy) {

  /** How many calls had one {@link Explanation}. The reason completes "because it". */
  public record ReasonCount(String code, String reason, String fix, long calls) {}

  /**
   * How a method reads one table.
   *
   * @param rowsBy the columns that it finds rows by, or none if it depends on every row
   * @param invalidations the misses that writes to the table have caused, however it was read
   */
  public record Dependency(
      String table, String grain, List<String> rowsBy, List<String> columns, long invalidations) {}

  static MethodReport idle(CacheSelection.Declared declared) {
    return new MethodReport(
        declared.method(),
        declared.cache(),
        declared.isTaken() ? "not called yet" : "kept by another cache manager",
        0,
        0,
        Map.of(),
        List.of(),
        List.of(),
        0,
        0,
        0,
        0,
        List.of(),
        null);
  }

  static MethodReport of(Counters counters, JdbcSource.TagNames names) {
    Totals totals = Totals.of(List.of(counters));
    Map<String, Long> misses = new LinkedHashMap<>();
    for (Miss kind : Miss.values()) {
      misses.put(kind.name().toLowerCase(Locale.ROOT), totals.misses(kind));
    }
    List<Dependency> dependencies = dependencies(counters, names);
    return new MethodReport(
        counters.function(),
        counters.cache(),
        counters.stored() == 0
            ? "not cached"
            : totals.uncacheable().isEmpty() ? "cached" : "partly cached",
        totals.hits(),
        totals.sharedHits(),
        misses,
        reasons(List.of(totals.uncacheable(), totals.bypasses())),
        reasons(List.of(totals.unshared())),
        TimeUnit.NANOSECONDS.toMillis(totals.savedNanos()),
        totals.bytes(),
        totals.verified(),
        totals.mismatches(),
        dependencies,
        dependencies.stream()
            .filter(dependency -> dependency.invalidations > 0)
            .max(Comparator.comparingLong(Dependency::invalidations))
            .map(Dependency::table)
            .orElse(null));
  }

  private static List<ReasonCount> reasons(List<Map<Explanation, Long>> counts) {
    return counts.stream()
        .flatMap(reasons -> reasons.entrySet().stream())
        .collect(Collectors.toMap(Map.Entry::getKey, Map.Entry::getValue, Long::sum))
        .entrySet()
        .stream()
        .map(
            each ->
                new ReasonCount(
                    each.getKey().reason().code(),
                    each.getKey().message(),
                    each.getKey().reason().fix(),
                    each.getValue()))
        .sorted(
            Comparator.comparingLong(ReasonCount::calls)
                .reversed()
                .thenComparing(ReasonCount::reason))
        .toList();
  }

  private static List<Dependency> dependencies(Counters counters, JdbcSource.TagNames names) {
    return new TreeMap<>(counters.dependencies())
        .entrySet().stream()
            .map(tag -> names.of(tag.getKey(), tag.getValue()))
            .map(
                read ->
                    new Dependency(
                        read.table(),
                        read.rowsBy().isEmpty() ? "table" : "row",
                        read.rowsBy(),
                        read.columns(),
                        counters.invalidations(read.number())))
            .toList();
  }
}
