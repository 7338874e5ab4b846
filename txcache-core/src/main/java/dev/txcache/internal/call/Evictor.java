package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.PendingEvictions;
import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.store.Entry;
import java.lang.System.Logger.Level;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;

/**
 * Carries one engine's evictions to every process, and says what they have ended. Thread-safe.
 *
 * <p>An eviction travels as a change, but differs from a write in two ways. It stands for an input
 * that no pin covers, so a result that was being computed when it came is void, whichever pin its
 * SQL then ran at. And it has no past: a reader at an older pin must not get the entry either.
 *
 * <p>Evictions go over the feed's connection, so they never wait for the pool. Only while the feed
 * is down does a background thread try the pool, since other processes may still be caching.
 */
final class Evictor implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final long CLOSE_WAIT_SECONDS = 2;

  private final Feed feed;
  private final PendingEvictions pending;
  private final Connections pool;
  private final ExecutorService sender;

  /** False once the pool's database has said that it takes no evictions, until the next one. */
  private volatile boolean poolMayTakeThem;

  Evictor(Feed feed, Connections pool, ExecutorService sender) {
    this.feed = feed;
    this.pending = feed.evictions();
    this.pool = pool;
    this.sender = sender;
    feed.whileDown(this::sendThroughPoolLater);
  }

  void evict(long[] changes) {
    feed.evict(changes);
    poolMayTakeThem = true;
    if (sender.isShutdown()) {
      sendThroughPool();
    } else if (feed.problem() != null) {
      sendThroughPoolLater();
    }
  }

  /** Returns whether an entry has been evicted, at any of its pins or after them. */
  boolean isEvicted(Entry entry, Era era) {
    if (pending.holds(entry.tags(), era)) {
      return Tags.ofCaches(entry.tags()).length > 0;
    }
    long through = entry.through();
    return through < era.log().head() && isInLog(entry, through, era.log());
  }

  /**
   * Returns the pin at which a load begins. This process's earlier evictions must not pass for
   * having come during the load, so it first waits for a pin that shows them.
   */
  long awaitStartPin(Era era, long nowNanos, boolean hasMaxAge) {
    if (hasMaxAge || !pending.isEmpty()) {
      feed.awaitHead(era, nowNanos, pending.sentAtNanos(), era.required());
    }
    return era.head().pin();
  }

  /** Returns whether a new entry has escaped eviction since its start pin, polling if need be. */
  boolean confirmNotEvicted(Entry loaded, Era era, long startPin) {
    long[] tags = Tags.ofCaches(loaded.tags());
    return tags.length == 0
        || (!pending.holds(tags, era)
            && feed.awaitPin(era, loaded.through())
            && !isInLog(loaded, startPin, era.log()));
  }

  /**
   * A gap in the log may hide an eviction. That counts only under a maximum age: any other result
   * is made of SQL alone, and so stays right at its pins.
   */
  private static boolean isInLog(Entry entry, long afterPin, ChangeLog log) {
    if (entry.expiresAtNanos() == Entry.NEVER) {
      return log.hasEvictionAfter(afterPin)
          && log.hasChanged(Tags.ofCaches(entry.tags()), afterPin);
    }
    long[] tags = Tags.ofCaches(entry.tags());
    long head = log.head();
    return tags.length > 0 && log.validThrough(tags, afterPin, head) < head;
  }

  private void sendThroughPoolLater() {
    try {
      if (poolMayTakeThem && pending.hasUnsent()) {
        sender.execute(this::sendThroughPool);
      }
    } catch (RejectedExecutionException e) {
      // An attempt that has yet to begin will take these too.
    }
  }

  private void sendThroughPool() {
    poolMayTakeThem = false;
    PendingEvictions.Batch unsent = pending.unsent();
    ThreadState thread = ThreadState.current();
    thread.isSendingEvictions = true;
    try {
      if (unsent != null && pool.publish(unsent.changes())) {
        pending.onSent(unsent, feed.now());
      }
    } catch (PinSource.UnavailableException | RuntimeException e) {
      poolMayTakeThem = true;
      LOG.log(Level.DEBUG, "An eviction has yet to reach the database", e);
    } finally {
      thread.isSendingEvictions = false;
    }
  }

  /** Makes a last, short attempt at those that are left. */
  @Override
  public void close() {
    boolean wasRefused = feed.isRefused();
    sendThroughPoolLater();
    sender.shutdown();
    try {
      sender.awaitTermination(CLOSE_WAIT_SECONDS, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    if (pending.hasUnsent() && !wasRefused) {
      LOG.log(
          Level.WARNING,
          "TxCache is closing with evictions that could not reach the database. Other processes"
              + " keep those entries until their maximum age, unless you clear the caches there.");
    }
  }
}
