package dev.txcache.internal.call;

import java.util.function.LongSupplier;

/**
 * One call's waiting for others' {@link RunningLoads}, and when it gives that up. Not thread-safe.
 */
final class LoadWaiter {
  /** It stops waiting after this many loads have ended without serving it. */
  private static final int MAX_WAITS = 8;

  /** One failure may be a loader's death. After two, the callers would fail one by one. */
  private static final int MAX_FAILED_WAITS = 2;

  private LongSupplier clock;
  private int waits;
  private int failedWaits;

  LoadWaiter(LongSupplier clock) {
    this.clock = clock;
  }

  /** Returns a clock that stops at the first wait, so that a result cannot expire during one. */
  LongSupplier clock() {
    return clock;
  }

  /**
   * Waits for a while, and returns whether it has. A thread that holds a connection never does: the
   * loader may need that connection, or be queued behind DDL that waits for its locks.
   */
  boolean await(RunningLoads.Group others, ReadTransaction transaction, ThreadState thread) {
    if (waits >= MAX_WAITS
        || failedWaits >= MAX_FAILED_WAITS
        || thread.holdsConnection()
        || !others.isWorthWaitingFor(transaction)) {
      return false;
    }
    long cameAtNanos = clock.getAsLong();
    clock = () -> cameAtNanos;
    switch (others.await()) {
      case ENDED -> waits++;
      case FAILED -> failedWaits++;
      case MUST_NOT -> waits = MAX_WAITS;
      case PENDING -> {}
    }
    return true;
  }
}
