package dev.txcache.spring.internal.security;

import dev.txcache.internal.call.ThreadState;

/** Reports each read of the caller's identity to the running frames. It needs no library. */
public interface CallerWatcher {
  /** Runs in a miss's frame, before its method. */
  void onMiss(ThreadState thread);

  /** Returns text that is equal for two callers only if they are one user with the same rights. */
  String identity();
}
