package dev.txcache.internal.call;

import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.PinSource;
import dev.txcache.internal.store.NearCache;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** Runs the cacheable calls of one database. Thread-safe. */
public final class Engine implements AutoCloseable {
  private static final int MAX_ATTEMPTS = 4;
  private static final long CLOCK_ORIGIN = System.nanoTime();

  final NearCache cache;
  final Loads loads = new Loads();
  final Counters counters = new Counters();

  private final Feed feed;
  private final long subscriber;
  private final ScopeSource pool;

  public Engine(
      PinSource source,
      long subscriber,
      ScopeSource pool,
      long maxBytes,
      Duration maxLag,
      Duration pinRetention) {
    this.cache = new NearCache(maxBytes);
    this.feed =
        new Feed(
            source, () -> System.nanoTime() - CLOCK_ORIGIN, maxLag, pinRetention, cache::sweep);
    this.subscriber = subscriber;
    this.pool = pool;
  }

  public Feed feed() {
    return feed;
  }

  public long subscriber() {
    return subscriber;
  }

  public Counters counters() {
    return counters;
  }

  public long bytes() {
    return cache.bytes();
  }

  /** Begins the transaction of a read-only connection. */
  public ReadTransaction begin(ThreadState thread, boolean repeatableRead) {
    return new ReadTransaction(this, thread, false, repeatableRead);
  }

  /** Returns whether this thread has a transaction open on one of the engine's connections. */
  public boolean seesTransaction() {
    Session session = ThreadState.current().sessionFor(this);
    return session != null && session.inTransaction();
  }

  /** Returns the function's result for these arguments, from the cache or from its body. */
  public <E extends Throwable> @Nullable Object call(
      Callee callee, @Nullable Object[] arguments, Body<E> body) throws E {
    ThreadState thread = ThreadState.current();
    Session session = thread.sessionFor(this);
    ReadTransaction transaction = thread.enclosing(this);
    if (session != null && session.inTransaction()) {
      transaction = session.transaction(thread);
      if (transaction == null) {
        return bypass(Reasons.READ_WRITE, body);
      }
    }
    ScopeSource scopes = session == null ? pool : session::scope;
    if (transaction != null) {
      return new Call<>(transaction, thread, callee, body).run(scopes, arguments);
    }

    for (int attempt = 0; attempt < MAX_ATTEMPTS && !callee.writes; attempt++) {
      ReadTransaction own = new ReadTransaction(this, thread, true, false);
      try {
        Object result = new Call<>(own, thread, callee, body).run(scopes, arguments);
        if (!own.hasFailed()) {
          return result;
        }
      } catch (Throwable e) {
        if (!own.hasFailed() || e instanceof Error) {
          throw e;
        }
      } finally {
        own.end();
      }
      if (own.hasTriedToWrite()) {
        callee.writes = true;
        callee.explain(Reasons.WRITES);
      }
    }
    return bypass(callee.writes ? Reasons.WRITES : Reasons.UNSTEADY, body);
  }

  /** Runs a call that must neither read nor fill the cache. */
  public <E extends Throwable> @Nullable Object bypass(String reason, Body<E> body) throws E {
    counters.bypassed(reason);
    return body.run();
  }

  @Override
  public void close() {
    feed.close();
    cache.clear();
  }
}
