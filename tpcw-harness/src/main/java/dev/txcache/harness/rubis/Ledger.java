package dev.txcache.harness.rubis;

import java.time.Duration;
import java.util.Map;
import java.util.NavigableMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentSkipListMap;

/**
 * The bids that have been confirmed, against which bidders check how old a page is. Thread-safe.
 */
final class Ledger {
  /** For each item, by the time of a confirmation, how many bids it then had. */
  private final Map<Integer, NavigableMap<Long, Integer>> counts = new ConcurrentHashMap<>();

  void confirm(int item, int bids) {
    counts.computeIfAbsent(item, key -> new ConcurrentSkipListMap<>()).put(System.nanoTime(), bids);
  }

  /** Returns how many bids a page that is asked for now must show. */
  int owed(int item, Duration staleness) {
    NavigableMap<Long, Integer> history = counts.get(item);
    Map.Entry<Long, Integer> then =
        history == null ? null : history.floorEntry(System.nanoTime() - staleness.toNanos());
    return then == null ? 0 : then.getValue();
  }
}
