package dev.txcache.internal.tier;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets a new process's first requests wait for its first connection, so that it starts warm. */
final class FirstAttempt {
  /** On a busy machine, loading a client's classes can take longer than a caller should wait. */
  private static final Duration BACKGROUND_PATIENCE = Duration.ofSeconds(30);

  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile boolean hasTimedOut;

  void end() {
    ended.countDown();
  }

  /** Returns whether callers have stopped waiting for an attempt that still goes on. */
  boolean isOverdue() {
    return hasTimedOut && ended.getCount() > 0;
  }

  /** Once one caller has waited in vain, no other does. */
  void await() {
    if (!hasTimedOut) {
      await(TierSettings.PATIENCE);
    }
  }

  /** For a thread that no caller waits for. */
  void awaitInBackground() {
    await(BACKGROUND_PATIENCE);
  }

  private void await(Duration patience) {
    try {
      if (ended.getCount() > 0 && !ended.await(patience.toNanos(), TimeUnit.NANOSECONDS)) {
        hasTimedOut = true;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
