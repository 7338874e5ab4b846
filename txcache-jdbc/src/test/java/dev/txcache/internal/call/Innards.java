package dev.txcache.internal.call;

import dev.txcache.internal.feed.Host;
import dev.txcache.internal.feed.PinSource;
import dev.txcache.internal.feed.Token;
import dev.txcache.internal.settings.Settings;
import dev.txcache.internal.store.HeapBudget;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.tier.Tier;
import java.util.concurrent.ExecutorService;

/** Lets the simulation at what this package keeps to itself. */
public final class Innards {
  private Innards() {}

  public static Engine engine(
      PinSource source,
      long subscriber,
      Connections pool,
      Settings settings,
      Host host,
      int logCapacity,
      Tier tier,
      ExecutorService background) {
    return new Engine(
        source,
        subscriber,
        pool,
        settings,
        new Surroundings(
            host, new HeapBudget(), logCapacity, unused -> tier, (name, queued) -> background));
  }

  public static void evict(Engine engine, Key key) {
    engine.cache.remove(key);
  }

  /** Sets what {@code withFreshness} would, which reads the real clock. */
  public static void state(long stalenessNanos, Token token, long nowNanos) {
    ThreadState thread = ThreadState.current();
    thread.stalenessNanos = stalenessNanos;
    thread.token = token;
    thread.tokenAtNanos = nowNanos;
  }

  /** Runs code as if on a thread of its own. */
  public static void onAnotherThread(Runnable code) {
    ThreadState thread = ThreadState.current();
    Frame frame = thread.frame;
    long stalenessNanos = thread.stalenessNanos;
    Token token = thread.token;
    long tokenAtNanos = thread.tokenAtNanos;
    thread.frame = null;
    state(ThreadState.UNSTATED, null, 0);
    try {
      code.run();
    } finally {
      thread.frame = frame;
      state(stalenessNanos, token, tokenAtNanos);
    }
  }
}
