package dev.txcache.internal.call;

import dev.txcache.internal.log.Tags;
import dev.txcache.internal.store.Miss;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.LongAdder;

/** What has become of one function's calls. It holds no argument and no value. Thread-safe. */
public final class Counters {
  /** Reasons name tables and functions, so past this many the rest are counted together. */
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
  final Map<String, LongAdder> bypasses = new ConcurrentHashMap<>();
  final Map<String, LongAdder> uncacheable = new ConcurrentHashMap<>();

  final Map<String, LongAdder> unshared = new ConcurrentHashMap<>();

  private final String function;
  private final String cache;
  private final Runnable onNewReason;

  /** The tags of keys, with the columns that were read. */
  private final Map<Long, Long> dependencies = new ConcurrentHashMap<>();

  /** By {@link Tags#shortRelation}. */
  private final Map<Integer, LongAdder> invalidations = new ConcurrentHashMap<>();

  Counters(String function, String cache, Runnable onNewReason) {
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

  /** Returns the misses that changes to a table have caused; for -1, those of no one table. */
  public long invalidations(int shortRelation) {
    LongAdder count = invalidations.get(shortRelation);
    return count == null ? 0 : count.sum();
  }

  void missed(Miss kind) {
    misses.computeIfAbsent(kind, absent -> new LongAdder()).increment();
  }

  void invalidatedBy(long tag) {
    invalidations.computeIfAbsent(Tags.shortRelation(tag), absent -> new LongAdder()).increment();
  }

  void stored(long[] tags) {
    stored.increment();
    for (int i = 0; i < tags.length; i += 2) {
      if (Tags.isKey(tags[i])) {
        Long known = dependencies.get(tags[i]);
        if (known == null ? dependencies.size() < MAX_DEPENDENCIES : (tags[i + 1] & ~known) != 0) {
          dependencies.merge(tags[i], tags[i + 1], (one, other) -> one | other);
        }
      }
    }
  }

  void count(Map<String, LongAdder> reasons, String reason) {
    LongAdder count = reasons.get(reason);
    if (count == null && reasons.size() >= MAX_REASONS) {
      count = reasons.get(Reasons.OTHER);
    }
    if (count == null) {
      String kept = reasons.size() < MAX_REASONS ? reason : Reasons.OTHER;
      count = reasons.computeIfAbsent(kept, absent -> new LongAdder());
      onNewReason.run();
    }
    count.increment();
  }
}
