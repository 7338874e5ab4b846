package dev.txcache.internal.call;

import dev.txcache.internal.store.Key;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One cacheable function on one engine, and what its calls have shown. Keys hold it by identity.
 * Thread-safe; its judgements are hints, and races on them cost only time.
 */
public final class CachedFunction implements Key.Owner {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** After this many uncacheable results in a row, only one call in each interval tries again. */
  private static final int PATIENCE = 32;

  /** Fewer in a row may be odd keys, which must not let a herd loose on the next slow one. */
  private static final int SELDOM_STORED = 8;

  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  final Engine engine;
  final Counters counters;

  /** Zero if it has none. */
  final long maxAgeNanos;

  /** Null without a shared tier. */
  final @Nullable SharedName sharedName;

  /** It has tried to write, so a call that would be its own transaction runs uncached. */
  volatile boolean writes;

  /** It has been seen to run more than one statement, and so needs a pin for one snapshot. */
  volatile boolean runsSeveral;

  /**
   * Set before its first result that holds an entity can be found. All its calls are then exact.
   */
  volatile boolean returnsEntities;

  /** Some call has read its caller's identity, so it may have entries under callers' own keys. */
  volatile boolean readsCaller;

  private final AtomicBoolean explained = new AtomicBoolean();
  private final AtomicBoolean warned = new AtomicBoolean();
  private final AtomicInteger uncacheableInARow = new AtomicInteger();
  private volatile long triedAtNanos;
  private volatile @Nullable Engine strayedTo;

  CachedFunction(
      Engine engine, Counters counters, long maxAgeNanos, @Nullable SharedName sharedName) {
    this.sharedName = sharedName;
    this.engine = engine;
    this.counters = counters;
    this.maxAgeNanos = maxAgeNanos;
  }

  public Engine engine() {
    return engine;
  }

  /** Returns the other engine that its last call began by reading from, if it did, and forgets. */
  public @Nullable Engine takeStray() {
    Engine other = strayedTo;
    if (other != null) {
      strayedTo = null;
    }
    return other;
  }

  void strayedTo(Engine other) {
    strayedTo = other;
  }

  @Override
  public void addBytes(long bytes) {
    counters.bytes.add(bytes);
  }

  /** Returns whether its last few results were not stored, so that waiting for one is futile. */
  boolean isSeldomStored() {
    return uncacheableInARow.get() >= SELDOM_STORED;
  }

  boolean isKnownUncacheable() {
    return uncacheableInARow.get() >= PATIENCE && engine.feed().now() - triedAtNanos < RETRY_NANOS;
  }

  void stored(long[] tags) {
    counters.stored(tags);
    if (uncacheableInARow.get() > 0) {
      uncacheableInARow.set(0);
    }
  }

  void notStored(String reason) {
    counters.count(counters.uncacheable, reason);
    uncacheableInARow.updateAndGet(count -> Math.min(count + 1, PATIENCE));
    triedAtNanos = engine.feed().now();
    explain(reason);
  }

  void bypassed(String reason, ThreadState thread) {
    counters.count(counters.bypasses, reason);
    thread.observed(this, null, reason);
  }

  /** Logs the first reason only; the statistics count them all. */
  public void explain(String reason) {
    if (!explained.get() && explained.compareAndSet(false, true)) {
      LOG.log(
          Level.INFO, "A call of {0} was not cached, because it {1}", counters.function(), reason);
    }
  }

  void mismatched(String how) {
    counters.mismatches.increment();
    if (warned.compareAndSet(false, true)) {
      LOG.log(
          Level.WARNING,
          "{0} gave two different results for one key and snapshot, {1}. Look for a LIMIT without"
              + " a full ORDER BY, or an input that is not in the key. Further cases are only counted.",
          counters.function(),
          how);
    }
  }
}
