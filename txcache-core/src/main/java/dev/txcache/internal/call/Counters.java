package dev.txcache.internal.call;

import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.source.TagLayout;
import dev.txcache.internal.store.Miss;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What has become of one function's calls. It holds no argument and no value. Thread-safe. */
public final class Counters {
  /** Reasons name tables and functions, so past this many the rest are counted without those. */
  private static final int MAX_REASONS = 32;

  private static final int MAX_DEPENDENCIES = 256;

  final LongAdder nearHits = new LongAdder();
  final LongAdder sharedHits = new LongAdder();
  final LongAdder savedNanos = new LongAdder();
  final LongAdder bytes = new LongAdder();
  final LongAdder stored = new LongAdder();
  final LongAdder verified = new LongAdder();
  final LongAdder mismatches = new LongAdder();
  final Map<Miss, LongAdder> misses = new ConcurrentHashMap<>();
  final Map<Explanation, LongAdder> bypasses = new ConcurrentHashMap<>();
  final Map<Explanation, LongAdder> uncacheable = new ConcurrentHashMap<>();

  final Map<Explanation, LongAdder> unshared = new ConcurrentHashMap<>();

  private final String function;
  private final String cache;
  private final TagLayout layout;
  private final Runnable onNewReason;

  /** The tags that describe its reads, each with the union of its masks. */
  private final Map<Long, Long> dependencies = new ConcurrentHashMap<>();

  /** By {@link TagLayout#tableOf}. */
  private final Map<Integer, LongAdder> invalidations = new ConcurrentHashMap<>();

  Counters(String function, String cache, TagLayout layout, Runnable onNewReason) {
    this.layout = layout;
    this.function = function;
    this.cache = cache;
    this.onNewReason = onNewReason;
  }

  public String function() {
    return function;
  }

  public String cache() {
    return cache;
  }

  public long stored() {
    return stored.sum();
  }

  public Map<Long, Long> dependencies() {
    return Map.copyOf(dependencies);
  }

  /** Returns the misses that changes to a table have caused, by the table's number. */
  public long invalidations(int table) {
    LongAdder count = invalidations.get(table);
    return count == null ? 0 : count.sum();
  }

  void onMiss(Miss kind) {
    misses.computeIfAbsent(kind, absent -> new LongAdder()).increment();
  }

  void onInvalidated(long tag) {
    invalidations.computeIfAbsent(layout.tableOf(tag), absent -> new LongAdder()).increment();
  }

  void onStored(long[] tags) {
    stored.increment();
    for (int i = 0; i < tags.length; i += 2) {
      if (layout.describesRead(tags[i])) {
        Long known = dependencies.get(tags[i]);
        if (known == null ? dependencies.size() < MAX_DEPENDENCIES : (tags[i + 1] & ~known) != 0) {
          dependencies.merge(tags[i], tags[i + 1], (one, other) -> one | other);
        }
      }
    }
  }

  void count(Map<Explanation, LongAdder> reasons, Explanation why) {
    Explanation kept =
        reasons.size() < MAX_REASONS || reasons.containsKey(why) ? why : why.reason();
    LongAdder count = reasons.get(kept);
    if (count == null) {
      count = reasons.computeIfAbsent(kept, absent -> new LongAdder());
      onNewReason.run();
    }
    count.increment();
  }
}
