package dev.txcache.failover;

import dev.txcache.internal.call.ThreadState;

/** Gives read-your-writes to an application that also has TxCache, whoever made the commit. */
final class Caches {
  private static final boolean ARE_PRESENT =
      Caches.class.getResource("/dev/txcache/internal/call/ThreadState.class") != null;

  private Caches() {}

  static void mayHaveCommitted() {
    if (ARE_PRESENT) {
      ThreadState.onUnknownCommit();
    }
  }
}
