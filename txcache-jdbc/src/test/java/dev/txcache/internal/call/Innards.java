package dev.txcache.internal.call;

import dev.txcache.internal.feed.Host;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.source.Token;
import dev.txcache.internal.store.HeapBudget;
import dev.txcache.internal.store.Key;
import java.util.concurrent.ExecutorService;

/** Lets the simulation at what this package keeps to itself. */
public final class Innards {
  private Innards() {}

  public static Engine engine(
      PinSource source,
      Connections pool,
      EngineSettings settings,
      Host host,
      int logCapacity,
      ExecutorService background) {
    return new Engine(
        source,
        pool,
        settings,
        new Environment(host, new HeapBudget(), logCapacity, (name, queued) -> background));
  }

  public static void evict(Engine engine, Key key) {
    engine.cache.remove(key);
  }

  /** What a thread has been told, with times that would otherwise come from the real clock. */
  public record Context(
      long stalenessNanos,
      Token token,
      long tokenAtNanos,
      long requestAtNanos,
      long exactSinceNanos,
      long committedAtNanos) {
    public static final long NEVER = ThreadState.NO_REQUEST;
    static final Context NONE = new Context(ThreadState.UNSTATED, null, 0, NEVER, NEVER, NEVER);

    static Context of(ThreadState thread) {
      return new Context(
          thread.stalenessNanos,
          thread.token,
          thread.tokenAtNanos,
          thread.requestAtNanos,
          thread.ownExactSinceNanos,
          thread.committedAtNanos);
    }

    public void enter() {
      ThreadState thread = ThreadState.current();
      thread.stalenessNanos = stalenessNanos;
      thread.token = token;
      thread.tokenAtNanos = tokenAtNanos;
      thread.requestAtNanos = requestAtNanos;
      thread.ownExactSinceNanos = exactSinceNanos;
      thread.committedAtNanos = committedAtNanos;
    }
  }

  /** Runs code as if on a thread of its own. */
  public static void onAnotherThread(Runnable code) {
    ThreadState thread = ThreadState.current();
    Frame frame = thread.frame;
    Context context = Context.of(thread);
    thread.frame = null;
    Context.NONE.enter();
    try {
      code.run();
    } finally {
      thread.frame = frame;
      context.enter();
    }
  }
}
