package dev.txcache.internal.store;

import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.value.Value;
import java.util.function.LongSupplier;

/**
 * A result, its tags, and the pins at which it is known to be valid: from one through another, both
 * included. Thread-safe.
 *
 * <p>Nothing invalidates an entry. Whoever wants it at a later pin checks its tags against the
 * change log, and so a slow fill cannot overtake a change. Two such checks may race; either leaves
 * a true interval.
 */
public final class Entry {
  public static final long NEVER = Long.MAX_VALUE;

  private final Value value;
  private final long[] tags;
  private final long expiresAtNanos;
  private final long loadNanos;
  private final long from;
  private volatile long through;
  private volatile boolean closed;

  /**
   * A computed result.
   *
   * @param expiresAtNanos when its maximum age runs out, on the feed's clock, or {@link #NEVER}
   * @param loadNanos how long it took
   */
  @SuppressWarnings("ArrayRecordComponent") // nobody modifies tags
  public record Result(Value value, long[] tags, long expiresAtNanos, long loadNanos) {}

  /** Makes the entry of a result that is valid over the given pins, and as far back as it can. */
  public Entry(Result result, long from, long through, ChangeLog log) {
    this.value = result.value;
    this.tags = result.tags;
    this.expiresAtNanos = result.expiresAtNanos;
    this.loadNanos = result.loadNanos;
    this.from = log.validFrom(tags, from);
    this.through = through;
  }

  public Value value() {
    return value;
  }

  public long[] tags() {
    return tags;
  }

  public long expiresAtNanos() {
    return expiresAtNanos;
  }

  public long loadNanos() {
    return loadNanos;
  }

  public boolean hasExpired(LongSupplier clock) {
    return expiresAtNanos != NEVER && clock.getAsLong() >= expiresAtNanos;
  }

  public long from() {
    return from;
  }

  public long through() {
    return through;
  }

  /** Returns whether the interval is known to have ended. */
  public boolean isClosed() {
    return closed;
  }

  /** Returns whether the entry is valid at any of these pins. */
  boolean overlaps(ChangeLog log, long oldest, long newest) {
    if (from > newest) {
      return false;
    }
    if (through < newest) {
      advance(log);
    }
    return through >= oldest;
  }

  void advance(ChangeLog log) {
    long checked = through;
    long head = log.head();
    if (!closed && checked < head) {
      long valid = log.validThrough(tags, checked, head);
      through = valid;
      if (valid < head) {
        closed = true;
      }
    }
  }

  int bytes() {
    return 96 + 8 * tags.length + value.bytes();
  }
}
