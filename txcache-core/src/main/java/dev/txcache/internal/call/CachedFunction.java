package dev.txcache.internal.call;

import dev.txcache.internal.log.Tags;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Miss;
import java.lang.System.Logger.Level;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * One cacheable function on one engine, and what its calls have shown. Keys hold it by identity.
 * Thread-safe. But for {@link #returnsEntities}, what it has learned is only a hint, so a race
 * costs only time.
 */
public final class CachedFunction implements Key.Owner {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** After this many uncacheable results in a row, only one call in each interval tries again. */
  private static final int KNOWN_UNCACHEABLE = 32;

  /** After this many in a row nobody waits for a load. Fewer may just be odd keys. */
  private static final int SELDOM_STORED = 8;

  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(100);

  final Engine engine;
  final Counters counters;

  /** Zero if it has none. */
  final long maxAgeNanos;

  /** Whether it is one query's rows, and not a method. */
  final boolean isStatement;

  /** Whether a hit in a read/write transaction may be as old as any other. */
  volatile boolean lagsInWriters;

  /** Why its last result was one that only cached statements can serve. Null if it was not. */
  volatile @Nullable Explanation whyResultIsUnfit;

  /** Null without a shared tier. */
  final @Nullable SharedFunction shared;

  /** Whether its last load outside a transaction read outside any pin, or it has had none. */
  volatile boolean mayReadLive = true;

  /** Whether one of its entries has had the tag {@link Tags#UNFLUSHED}. */
  volatile boolean hasUnflushedRuns;

  /** Whether it has tried to write. A call outside a transaction then runs uncached. */
  volatile boolean writes;

  /** Whether a call has run more than one statement, which rules out a {@link OneStatementBet}. */
  volatile boolean runsSeveralStatements;

  /**
   * Whether its last load outside a transaction was one query, on a source that prefers it live.
   */
  volatile boolean gainsByLiveQuery;

  /**
   * Set before its first result that holds an entity can be found. All its calls are then exact.
   */
  volatile boolean returnsEntities;

  /** Some call has read its caller's identity, so it may have entries under callers' own keys. */
  volatile boolean readsCaller;

  /** The queries of the last read-only transaction that began with a miss of it. */
  private volatile int lastQueries;

  /**
   * The lesser of that and the one before, since a commit costs more than a few entries of a pin.
   */
  private volatile int expectedQueries;

  private final AtomicBoolean hasLoggedReason = new AtomicBoolean();
  private final AtomicBoolean hasLoggedMismatch = new AtomicBoolean();
  private final AtomicInteger uncacheableInARow = new AtomicInteger();
  private volatile long triedAtNanos;
  private volatile boolean awaitsAnalysis;
  private volatile @Nullable Engine otherEngine;

  CachedFunction(
      Engine engine,
      Counters counters,
      long maxAgeNanos,
      boolean isStatement,
      @Nullable SharedFunction shared) {
    this.isStatement = isStatement;
    this.shared = shared;
    this.engine = engine;
    this.counters = counters;
    this.maxAgeNanos = maxAgeNanos;
  }

  public Engine engine() {
    return engine;
  }

  public Counters counters() {
    return counters;
  }

  /** Returns how many queries to expect of a transaction that begins with its miss. */
  public int expectedQueries() {
    return expectedQueries;
  }

  public void onTransactionEnd(int queries) {
    expectedQueries = Math.min(lastQueries, queries);
    lastQueries = queries;
  }

  public void allowLagInWriters() {
    lagsInWriters = true;
  }

  /** Returns the other engine that its last call began by reading from, if it did, and forgets. */
  public @Nullable Engine takeOtherEngine() {
    Engine other = otherEngine;
    if (other != null) {
      otherEngine = null;
    }
    return other;
  }

  void onReadFrom(Engine other) {
    otherEngine = other;
  }

  @Override
  public void addBytes(long bytes) {
    counters.bytes.add(bytes);
  }

  /** Returns whether its last few results were not stored, so that waiting for one is futile. */
  public boolean isSeldomStored() {
    return uncacheableInARow.get() >= SELDOM_STORED;
  }

  boolean isKnownUncacheable() {
    return uncacheableInARow.get() >= KNOWN_UNCACHEABLE
        && engine.feed().now() - triedAtNanos < RETRY_NANOS;
  }

  void onHit(Entry entry, ThreadState thread) {
    counters.savedNanos.add(entry.loadNanos());
    thread.countRead();
    thread.onOutcome(this, null, null);
  }

  void onMiss(Miss kind, ThreadState thread) {
    counters.onMiss(kind);
    thread.earlyMisses += awaitsAnalysis ? 1 : 0;
    thread.onOutcome(this, kind, null);
  }

  /** Counts a run over cached statements as a hit if they have kept it from the database. */
  void onRanOverStatements(Frame frame, Explanation why, ThreadState thread) {
    Miss miss = frame.nestedMiss();
    if (frame.queries() == 0 && frame.hasNestedHit()) {
      counters.statementHits.increment();
      thread.onOutcome(this, null, null);
    } else {
      counters.statementMisses.increment();
      thread.onOutcome(this, miss, miss == null ? why : null);
    }
  }

  void onStored(long[] tags) {
    counters.onStored(tags);
    if (!isStatement && Tags.shareAny(Tags.UNFLUSHED, tags)) {
      hasUnflushedRuns = true;
    }
    onStorable();
  }

  void onStorable() {
    if (awaitsAnalysis) {
      awaitsAnalysis = false;
    }
    if (uncacheableInARow.get() > 0) {
      uncacheableInARow.set(0);
      whyResultIsUnfit = null;
    }
  }

  void onNotStored(Explanation reason) {
    counters.countUncacheable(reason);
    awaitsAnalysis = reason.reason() == Reason.NOT_ANALYSED;
    if (reason.reason().isPassing()) {
      return;
    }
    if (!isStatement) {
      whyResultIsUnfit = reason.reason().runsOverStatements() ? reason : null;
    }
    uncacheableInARow.updateAndGet(count -> Math.min(count + 1, KNOWN_UNCACHEABLE));
    triedAtNanos = engine.feed().now();
    logOnce(reason);
  }

  public void onBypass(Explanation reason, ThreadState thread) {
    counters.countBypass(reason);
    thread.onOutcome(this, null, reason);
  }

  /** Logs the first reason only; the statistics count them all. */
  public void logOnce(Explanation reason) {
    if (hasLoggedReason.get() || !hasLoggedReason.compareAndSet(false, true)) {
      return;
    }
    if (isStatement
        && reason.reason()
            != Reason
                .UNWATCHED) { // An application has many statements, and has not asked for any one
      // of them to be cached.
      LOG.log(
          Level.DEBUG, "{0} was not cached, because it {1}", counters.function(), reason.withFix());
    } else if (reason.reason().runsOverStatements()) {
      LOG.log(
          Level.INFO,
          "A call of {0} runs over cached statements, because it {1}",
          counters.function(),
          reason.withFix());
    } else {
      LOG.log(
          Level.INFO,
          "A call of {0} was not cached, because it {1}",
          counters.function(),
          reason.withFix());
    }
  }

  void onMismatch(String how) {
    counters.mismatches.increment();
    if (hasLoggedMismatch.compareAndSet(false, true)) {
      LOG.log(
          Level.WARNING,
          "{0} gave two different results for one key and snapshot, {1}. Look for a LIMIT without"
              + " a full ORDER BY, or an input that is not in the key. Further cases are only counted.",
          counters.function(),
          how);
    }
  }
}
