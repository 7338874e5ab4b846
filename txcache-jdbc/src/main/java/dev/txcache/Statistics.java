package dev.txcache;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Totals;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.store.Miss;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;

/** What has become of a cache's calls since it began. Immutable. */
public final class Statistics {
  private final Totals totals;
  private final long bytes;

  Statistics(Engine engine) {
    bytes = engine.bytes();
    totals = Totals.of(engine.counters());
  }

  /** Returns the hits in either tier. */
  public long hits() {
    return totals.hits();
  }

  /** Returns those of the hits that came from the shared tier. */
  public long sharedHits() {
    return totals.sharedHits();
  }

  /** Returns the sum of the four kinds. */
  public long misses() {
    return totals.allMisses();
  }

  /** Returns the misses of keys that had never been stored. */
  public long compulsoryMisses() {
    return totals.misses(Miss.COMPULSORY);
  }

  /** Returns the misses where every version was too old for the transaction's freshness. */
  public long stalenessMisses() {
    return totals.misses(Miss.STALENESS);
  }

  /** Returns the misses of keys that had been evicted to make room. */
  public long capacityMisses() {
    return totals.misses(Miss.CAPACITY);
  }

  /** Returns the misses where a version was fresh enough, but not of the transaction's snapshot. */
  public long consistencyMisses() {
    return totals.misses(Miss.CONSISTENCY);
  }

  /** Returns the calls that did not look in the cache, by reason. The wording may change. */
  public Map<String, Long> bypasses() {
    return inWords(totals.bypasses());
  }

  /** Returns the results that could not be stored, by reason. The wording may change. */
  public Map<String, Long> uncacheable() {
    return inWords(totals.uncacheable());
  }

  /**
   * Returns the lookups and results that did not reach the shared tier, by reason. The wording may
   * change.
   */
  public Map<String, Long> unshared() {
    return inWords(totals.unshared());
  }

  /** Returns the hits that were recomputed and compared. */
  public long verified() {
    return totals.verified();
  }

  /** Returns how often a function gave two different results for one key and snapshot. */
  public long mismatches() {
    return totals.mismatches();
  }

  /** Returns an estimate of the heap that entries take. */
  public long bytes() {
    return bytes;
  }

  private static Map<String, Long> inWords(Map<Explanation, Long> counts) {
    Map<String, Long> worded = new TreeMap<>();
    counts.forEach((why, count) -> worded.merge(why.withFix(), count, Long::sum));
    return Collections.unmodifiableMap(worded);
  }

  @Override
  public String toString() {
    return "%d hits (%d shared), misses %s, bypasses %s, uncacheable %s, unshared %s, %d verified, %d mismatches, %d bytes"
        .formatted(
            hits(),
            sharedHits(),
            new TreeMap<>(totals.misses()),
            bypasses(),
            uncacheable(),
            unshared(),
            verified(),
            mismatches(),
            bytes);
  }
}
