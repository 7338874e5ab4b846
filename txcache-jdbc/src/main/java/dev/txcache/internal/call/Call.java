package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Versions;
import dev.txcache.internal.value.ArgumentEncoder;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import java.sql.SQLException;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** One cacheable call in one transaction: its lookup and, after a miss, its frame. */
final class Call<E extends Throwable> {
  private static final long LOAD_WAIT_NANOS = TimeUnit.SECONDS.toNanos(10);

  /** A second wait follows a loader's death. More would queue callers behind a changing row. */
  private static final int MAX_WAITS = 2;

  private final ReadTransaction transaction;
  private final Engine engine;
  private final ThreadState thread;
  private final Callee callee;
  private final Body<E> body;

  Call(ReadTransaction transaction, ThreadState thread, Callee callee, Body<E> body) {
    this.transaction = transaction;
    this.engine = transaction.engine;
    this.thread = thread;
    this.callee = callee;
    this.body = body;
  }

  @Nullable Object run(ScopeSource scopes, @Nullable Object[] arguments) throws E {
    long scope = transaction.beginCall() == null ? 0 : scopeOrZero(scopes);
    // Learning the scope can enter a pin, and so show that the era has ended.
    Era era = transaction.beginCall();
    if (era == null || scope == 0) {
      return runUncached(era == null ? transaction.whyNoPins() : Reasons.NO_SCOPE, 0);
    }
    Key key;
    try {
      key = new Key(era.id(), scope, callee, ArgumentEncoder.encode(arguments));
    } catch (UnfitException e) {
      String reason = "has an argument that is unfit for a key: " + e.getMessage();
      callee.explain(reason);
      return runUncached(reason, scope);
    }
    return lookUp(era, scope, key);
  }

  private static long scopeOrZero(ScopeSource scopes) {
    try {
      return scopes.scope();
    } catch (SQLException e) {
      // The body's own SQL will meet this error, and can report it in the caller's terms.
      return 0;
    }
  }

  private @Nullable Object lookUp(Era era, long scope, Key key) throws E {
    // A hit that is the whole of its transaction needs no pin to stay enterable.
    boolean isAlone = transaction.isOwn() && thread.frame == null;
    boolean settled = false;
    int waits = 0;
    Loads.Load load = null;

    while (true) {
      Versions versions = engine.cache.get(key);
      boolean mayHit = versions != null && (settled || !transaction.rulesOut(versions));
      if (!settled && (mayHit || (load == null && engine.loads.running(key) != null))) {
        settled = transaction.settle(era, thread, !isAlone);
        if (!settled) {
          engine.counters.bypassed(Reasons.LATE_FEED);
          return fill(era, scope, key, load);
        }
      }
      Entry entry = versions != null && mayHit ? transaction.take(versions, era.log()) : null;
      if (entry != null) {
        if (load != null) {
          load.finish();
        }
        engine.counters.hits.increment();
        if (!isAlone) {
          thread.read(transaction, scope, entry.tags());
        }
        return entry.value().get();
      }

      if (load != null || callee.lastWasUncacheable) {
        engine.counters.missed(
            versions == null
                ? engine.cache.missOfAbsent(key)
                : transaction.missAmong(versions, era));
        return fill(era, scope, key, load);
      }
      Loads.Load other = engine.loads.running(key);
      if (other != null && !settled) {
        continue;
      }
      if (other != null
          && waits < MAX_WAITS
          && !thread.holdsConnection()
          && other.mayServe(transaction)) {
        waits = other.await(LOAD_WAIT_NANOS) ? waits + 1 : MAX_WAITS;
      } else {
        // One more look follows, since the last load may have ended after ours began.
        load = engine.loads.start(key, era, transaction, other);
      }
    }
  }

  private @Nullable Object fill(Era era, long scope, Key key, Loads.@Nullable Load load) throws E {
    try {
      Frame frame = new Frame(thread.frame, transaction, scope, load);
      Object result = runIn(frame);
      if (body.allowsStoring(result)) {
        String obstacle =
            frame.obstacle() == null ? store(era, key, frame, result) : frame.obstacle();
        if (obstacle != null && !transaction.hasFailed()) {
          engine.counters.notStored(obstacle);
          callee.explain(obstacle);
        }
        if (callee.lastWasUncacheable != (obstacle != null)) {
          callee.lastWasUncacheable = obstacle != null;
        }
      }
      return result;
    } finally {
      if (load != null) {
        load.finish();
      }
    }
  }

  /** Returns why the result could not be stored, or null if it was. */
  private @Nullable String store(Era era, Key key, Frame frame, @Nullable Object result) {
    long[] tags = frame.tags();
    if (tags.length == 0) {
      return Reasons.READS_NOTHING;
    }
    try {
      Entry entry = transaction.entryOf(Value.of(result, engine.cache.maxEntryBytes()), tags, era);
      if (entry == null) {
        return Reasons.NO_PIN + Reasons.RESTART;
      }
      engine.cache.put(key, entry);
      return null;
    } catch (UnfitException e) {
      return "has a result that is unfit to keep: " + e.getMessage();
    }
  }

  /** The frame still gives the call its snapshot, and its tags to the calls around it. */
  private @Nullable Object runUncached(String reason, long scope) throws E {
    engine.counters.bypassed(reason);
    return runIn(new Frame(thread.frame, transaction, scope, null));
  }

  private @Nullable Object runIn(Frame frame) throws E {
    thread.frame = frame;
    try {
      return body.run();
    } finally {
      thread.frame = frame.parent;
      frame.passOutwards();
    }
  }
}
