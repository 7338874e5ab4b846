package dev.txcache.failover;

import dev.txcache.internal.call.ThreadState;

/** Gives read-your-writes to an application that also has TxCache, whoever made the commit. */
final class CacheNotifier {
  private static final boolean ARE_PRESENT =
      CacheNotifier.class.getResource("/dev/txcache/internal/call/ThreadState.class") != null;

  private CacheNotifier() {}

  static void mayHaveCommitted() {
    if (ARE_PRESENT) {
      ThreadState.mayHaveCommitted();
    }
  }
}
