package dev.txcache.internal.tier;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets a new process's first requests wait for its first connection, so that they can be hits. */
final class ConnectLatch {
  /** On a busy machine, loading a client's classes can take longer than a caller should wait. */
  private static final Duration BACKGROUND_TIMEOUT = Duration.ofSeconds(30);

  private final CountDownLatch ended = new CountDownLatch(1);
  private volatile boolean hasTimedOut;

  void release() {
    ended.countDown();
  }

  /** Returns whether a caller has timed out while the attempt is still running. */
  boolean isOverdue() {
    return hasTimedOut && ended.getCount() > 0;
  }

  /** Blocks until the attempt ends or times out. After one time-out, no caller waits any more. */
  void await() {
    if (!hasTimedOut) {
      await(TierSettings.IO_TIMEOUT);
    }
  }

  /** Blocks until the attempt ends or a longer time-out passes. Only for background threads. */
  void awaitInBackground() {
    await(BACKGROUND_TIMEOUT);
  }

  private void await(Duration timeout) {
    try {
      if (ended.getCount() > 0 && !ended.await(timeout.toNanos(), TimeUnit.NANOSECONDS)) {
        hasTimedOut = true;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
