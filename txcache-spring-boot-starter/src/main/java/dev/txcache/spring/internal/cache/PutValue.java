package dev.txcache.spring.internal.cache;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.value.Codecs;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A value that the application has put into a cache. No table invalidates it: it lasts until its
 * maximum age, or until any process evicts or replaces it. Thread-safe.
 */
final class PutValue {
  /** What an object counts for if it cannot be copied, and so cannot be measured. */
  private static final int UNMEASURED_BYTES = 4096;

  private static final int OVERHEAD_BYTES = 400;

  /** Matches every caller. It is used where the caller cannot be learned, as during start-up. */
  static final List<Object> ANYONE = List.of("anyone");

  /** Where a value is stored. Keys are compared by {@code equals}, as in any of Spring's caches. */
  record Slot(CacheState cache, String partition, Object key, Map<String, String> tenant) {
    boolean isUnderKeyOf(Slot other) {
      return cache == other.cache && partition.equals(other.partition) && key.equals(other.key);
    }
  }

  /** Whether the value came from {@code Cache.put} or from {@code @CachePut}. */
  enum Kind {
    HAND,
    ANNOTATION,
    /** A {@code @CachePut} method that ran SQL, and so may have returned what a table holds. */
    ANNOTATION_WITH_SQL
  }

  final Slot slot;

  /**
   * Only an equal {@linkplain CachingContext#caller caller} finds the value. This is no part of the
   * slot, so that a user who arrives through two data sources never finds an older value.
   */
  final List<Object> caller;

  final Kind kind;
  final Duration maxAge;
  final int bytes;

  /** A method that has been seen to read no table for this key, and so need not run again. */
  volatile @Nullable CallSite servedTo;

  private final @Nullable Value copy;
  private final @Nullable Object original;
  private final long[] tags;

  /** Zero until the value has been checked against a feed. */
  private long eraId;

  private long checkedThrough;

  PutValue(
      Slot slot,
      List<Object> caller,
      EvictionKey key,
      @Nullable Object value,
      Kind kind,
      Duration maxAge,
      Codecs codecs) {
    this.slot = slot;
    this.caller = caller;
    this.kind = kind;
    this.maxAge = maxAge;
    this.copy = copyOf(value, codecs);
    this.original = copy == null ? value : null;
    this.tags = key.putTags(slot.cache.name, slot.tenant.toString());
    long valueBytes = copy == null ? UNMEASURED_BYTES : copy.bytes();
    this.bytes = (int) Math.min(Integer.MAX_VALUE, valueBytes + key.bytes() + OVERHEAD_BYTES);
  }

  private static @Nullable Value copyOf(@Nullable Object value, Codecs codecs) {
    try {
      return Value.of(value, Integer.MAX_VALUE, codecs);
    } catch (UnfitException e) {
      return null;
    }
  }

  boolean isFor(List<Object> other) {
    return caller.equals(other) || caller.equals(ANYONE) || other.equals(ANYONE);
  }

  @Nullable Object value() {
    return copy == null ? original : copy.get();
  }

  boolean holdsEntity() {
    return copy != null && copy.holdsEntity();
  }

  /**
   * Advances the check to the log's head, and returns false if another process has evicted the
   * value or the era has changed. The first check sets the pin from which changes count.
   */
  synchronized boolean checkAgainst(@Nullable Era era) {
    if (era == null) {
      return true;
    }
    long head = era.log().head();
    if (eraId == 0) {
      eraId = era.id();
      checkedThrough = head;
    } else if (eraId == era.id()) {
      checkedThrough = era.log().validThrough(tags, checkedThrough, head);
    }
    return eraId == era.id() && checkedThrough >= head;
  }
}
