package dev.txcache.internal.tier;

import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;

/** Lets a new process's first lookups wait for its first connection, so that it starts warm. */
final class FirstAttempt {
  private final CountDownLatch ended = new CountDownLatch(1);

  void end() {
    ended.countDown();
  }

  void await() {
    try {
      if (ended.getCount() > 0
          && !ended.await(TierSettings.PATIENCE.toNanos(), TimeUnit.NANOSECONDS)) {
        end();
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
