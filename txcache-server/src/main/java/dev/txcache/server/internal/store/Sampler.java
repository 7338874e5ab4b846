package dev.txcache.server.internal.store;

import java.util.concurrent.ThreadLocalRandom;

/**
 * Chooses the hits that Caffeine's policy is told of: all of them, until they come so fast that a
 * sample says as much. Each one relinks old objects, which costs the garbage collector more than
 * the lookup costs us. One thread adjusts it, and any may draw.
 */
final class Sampler {
  private static final double TOLD_A_SECOND = 10_000;
  private static final int MAX_ONE_IN = 16;

  private volatile int oneIn = 1;
  private long lastHits;
  private long lastNanos;

  boolean draws() {
    int odds = oneIn;
    return odds == 1 || ThreadLocalRandom.current().nextInt(odds) == 0;
  }

  void adjust(long hits, long nowNanos) {
    double perSecond =
        (double) (hits - lastHits) * 1e9 / (double) Math.max(1, nowNanos - lastNanos);
    oneIn = (int) Math.max(1, Math.min(MAX_ONE_IN, perSecond / TOLD_A_SECOND));
    lastHits = hits;
    lastNanos = nowNanos;
  }
}
