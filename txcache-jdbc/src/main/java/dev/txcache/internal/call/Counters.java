package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.store.Miss;
import java.util.Collections;
import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What became of an engine's calls. Thread-safe. */
public final class Counters {
  /** Reasons name tables and functions, so past this many the rest are counted together. */
  private static final int MAX_REASONS = 256;

  final LongAdder hits = new LongAdder();

  private final Map<Miss, LongAdder> misses = new EnumMap<>(Miss.class);
  private final Map<String, LongAdder> bypasses = new ConcurrentHashMap<>();
  private final Map<String, LongAdder> uncacheable = new ConcurrentHashMap<>();

  Counters() {
    for (Miss kind : Miss.values()) {
      misses.put(kind, new LongAdder());
    }
  }

  void missed(Miss kind) {
    requireNonNull(misses.get(kind)).increment();
  }

  void bypassed(String reason) {
    count(bypasses, reason);
  }

  void notStored(String reason) {
    count(uncacheable, reason);
  }

  public long hits() {
    return hits.sum();
  }

  public long misses(Miss kind) {
    return requireNonNull(misses.get(kind)).sum();
  }

  public Map<String, Long> bypasses() {
    return sums(bypasses);
  }

  public Map<String, Long> uncacheable() {
    return sums(uncacheable);
  }

  private static void count(Map<String, LongAdder> counts, String reason) {
    LongAdder count = counts.get(reason);
    if (count == null) {
      String kept = counts.size() < MAX_REASONS ? reason : "has some other reason";
      count = counts.computeIfAbsent(kept, absent -> new LongAdder());
    }
    count.increment();
  }

  private static Map<String, Long> sums(Map<String, LongAdder> counts) {
    Map<String, Long> sums = new TreeMap<>();
    counts.forEach((reason, count) -> sums.put(reason, count.sum()));
    return Collections.unmodifiableMap(sums);
  }
}
