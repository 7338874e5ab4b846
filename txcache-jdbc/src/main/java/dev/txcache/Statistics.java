package dev.txcache;

import dev.txcache.internal.call.Counters;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.store.Miss;
import java.util.EnumMap;
import java.util.Map;

/** What has become of a cache's calls since it began. Immutable. */
public final class Statistics {
  private final long hits;
  private final Map<Miss, Long> misses = new EnumMap<>(Miss.class);
  private final Map<String, Long> bypasses;
  private final Map<String, Long> uncacheable;
  private final long bytes;

  Statistics(Engine engine) {
    Counters counters = engine.counters();
    hits = counters.hits();
    for (Miss kind : Miss.values()) {
      misses.put(kind, counters.misses(kind));
    }
    bypasses = counters.bypasses();
    uncacheable = counters.uncacheable();
    bytes = engine.bytes();
  }

  public long hits() {
    return hits;
  }

  /** Returns the sum of the four kinds. */
  public long misses() {
    return misses.values().stream().mapToLong(Long::longValue).sum();
  }

  /** Returns the misses of keys that had never been stored. */
  public long compulsoryMisses() {
    return misses.getOrDefault(Miss.COMPULSORY, 0L);
  }

  /** Returns the misses where every version was too old for the transaction's freshness. */
  public long stalenessMisses() {
    return misses.getOrDefault(Miss.STALENESS, 0L);
  }

  /** Returns the misses of keys that had been evicted to make room. */
  public long capacityMisses() {
    return misses.getOrDefault(Miss.CAPACITY, 0L);
  }

  /** Returns the misses where a version was fresh enough, but not of the transaction's snapshot. */
  public long consistencyMisses() {
    return misses.getOrDefault(Miss.CONSISTENCY, 0L);
  }

  /** Returns the calls that did not look in the cache, by reason. The wording may change. */
  public Map<String, Long> bypasses() {
    return bypasses;
  }

  /** Returns the results that could not be stored, by reason. The wording may change. */
  public Map<String, Long> uncacheable() {
    return uncacheable;
  }

  /** Returns an estimate of the heap that entries take. */
  public long bytes() {
    return bytes;
  }

  @Override
  public String toString() {
    return "hits=%d, misses=%s, bypasses=%s, uncacheable=%s, bytes=%d"
        .formatted(hits, misses, bypasses, uncacheable, bytes);
  }
}
