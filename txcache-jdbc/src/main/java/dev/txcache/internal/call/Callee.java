package dev.txcache.internal.call;

import java.lang.System.Logger.Level;
import java.util.concurrent.atomic.AtomicBoolean;

/** One cacheable function, and what its calls have shown. Keys hold it by identity. Thread-safe. */
public final class Callee {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  private final String name;
  private final AtomicBoolean explained = new AtomicBoolean();

  /** It has tried to write, so a call that would be its own transaction runs uncached. */
  volatile boolean writes;

  /** Its last result was not stored, so there is little hope in waiting for the next. */
  volatile boolean lastWasUncacheable;

  public Callee(String name) {
    this.name = name;
  }

  /** Logs the first reason only; the statistics count them all. */
  public void explain(String reason) {
    if (!explained.get() && explained.compareAndSet(false, true)) {
      LOG.log(Level.INFO, "A call of {0} was not cached, because it {1}", name, reason);
    }
  }
}
