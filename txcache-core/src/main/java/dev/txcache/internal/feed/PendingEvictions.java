package dev.txcache.internal.feed;

import dev.txcache.internal.log.Changes;
import dev.txcache.internal.log.TagSet;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * The evictions that this process has made and that its change log has yet to show. Thread-safe.
 *
 * <p>An eviction is added, sent to the database, and released once a later poll has brought it
 * back. Until then {@link #holds} answers for it, so a reader that asks here first and the log
 * second never misses it.
 *
 * <p>Each of the three stages keeps {@link TagSet#MAX_TAGS} tags at most. Past that it keeps whole
 * caches in place of keys, and past that again one change that matches everything.
 */
public final class PendingEvictions {
  /** Some evictions, as a mask for each tag. */
  public static final class Batch {
    private final Map<Long, Long> masks = new HashMap<>();

    private Batch() {}

    /** Returns pairs of a tag and a mask. */
    public long[] changes() {
      return masks.entrySet().stream()
          .flatMapToLong(change -> LongStream.of(change.getKey(), change.getValue()))
          .toArray();
    }

    private boolean isEmpty() {
      return masks.isEmpty();
    }

    private void add(long[] changes) {
      merge(changes);
      if (masks.size() > TagSet.MAX_TAGS) {
        TagSet caches = new TagSet();
        boolean hasEverything = masks.containsKey(Changes.EVERYTHING);
        caches.addAll(changes());
        masks.clear();
        long[] coarse = caches.toArray();
        boolean fits = !hasEverything && coarse.length <= TagSet.MAX_TAGS;
        merge(fits ? coarse : new long[] {Changes.EVERYTHING, -1L});
      }
    }

    private void merge(long[] changes) {
      for (int i = 0; i < changes.length; i += 2) {
        masks.merge(changes[i], changes[i + 1], (one, other) -> one | other);
      }
    }

    private boolean matches(long[] tags) {
      for (int i = 0; i < tags.length && !isEmpty(); i += 2) {
        if ((masks.getOrDefault(tags[i], 0L) & tags[i + 1]) != 0) {
          return true;
        }
      }
      return masks.containsKey(Changes.EVERYTHING);
    }
  }

  private Batch added = new Batch();

  /** Replaced but never modified, since senders hold it. */
  private Batch sending = new Batch();

  private Batch sent = new Batch();
  private long unsentSinceNanos;
  private volatile long sentAtNanos = Long.MIN_VALUE;
  private volatile long releasedThroughNanos = Long.MIN_VALUE;
  private volatile boolean isEmpty = true;

  PendingEvictions() {}

  public boolean isEmpty() {
    return isEmpty;
  }

  /** Returns whether a read with these tags may have been evicted, unknown to the era's log. */
  public boolean holds(long[] tags, Era era) {
    if (!isEmpty) {
      synchronized (this) {
        if (added.matches(tags) || sending.matches(tags) || sent.matches(tags)) {
          return true;
        }
      }
    }
    // An era that has ended never learns of them.
    return releasedThroughNanos > era.head().askedAtNanos();
  }

  /** Returns since when some eviction has been waiting to be sent. */
  synchronized long add(long[] changes, long nowNanos) {
    if (!hasUnsent()) {
      unsentSinceNanos = nowNanos;
    }
    added.add(changes);
    isEmpty = false;
    return unsentSinceNanos;
  }

  public synchronized boolean hasUnsent() {
    return !added.isEmpty() || !sending.isEmpty();
  }

  /** Returns all that is not known to have been sent, or null. Sending it twice does no harm. */
  public synchronized @Nullable Batch unsent() {
    if (!added.isEmpty()) {
      added.add(sending.changes());
      sending = added;
      added = new Batch();
    }
    return sending.isEmpty() ? null : sending;
  }

  /** Records that the database has committed a batch. */
  @SuppressWarnings("ReferenceEquality")
  public synchronized void onSent(Batch batch, long nowNanos) {
    onCommitted(batch.changes(), nowNanos);
    unsentSinceNanos = nowNanos;
    if (batch == sending) {
      sending = new Batch();
    }
  }

  /** Records changes that the database has committed with a transaction of the application's. */
  public synchronized void onCommitted(long[] changes, long nowNanos) {
    sent.add(changes);
    sentAtNanos = Math.max(sentAtNanos, nowNanos);
    isEmpty = false;
  }

  /** Returns a time from which on any poll brings back all that has been sent. */
  public long sentAtNanos() {
    return sentAtNanos;
  }

  /** Forgets what was sent before this head was asked for. */
  void release(Era.Head head) {
    if (!isEmpty) {
      synchronized (this) {
        if (!sent.isEmpty() && head.askedAtNanos() >= sentAtNanos) {
          releasedThroughNanos = sentAtNanos;
          sent = new Batch();
        }
        isEmpty = sent.isEmpty() && !hasUnsent();
      }
    }
  }
}
