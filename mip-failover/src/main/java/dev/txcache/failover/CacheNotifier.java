package dev.txcache.failover;

import dev.txcache.internal.call.ThreadState;

/** Tells TxCache, if present, of a commit by any node, so that this thread reads its writes. */
final class CacheNotifier {
  private static final boolean HAS_TXCACHE =
      CacheNotifier.class.getResource("/dev/txcache/internal/call/ThreadState.class") != null;

  private CacheNotifier() {}

  static void onPossibleCommit() {
    if (HAS_TXCACHE) {
      ThreadState.onUnknownCommit();
    }
  }
}
