package dev.txcache.spring.internal.security;

import dev.txcache.internal.call.ThreadState;

/** Reports reads of the user's identity to cacheable calls. It loads without Spring Security. */
public interface CallerWatcher {
  /** Runs in a miss's frame, before its method. */
  void onMiss(ThreadState thread);

  /** Returns text that is equal for two callers only if they are one user with the same rights. */
  String identity();
}
