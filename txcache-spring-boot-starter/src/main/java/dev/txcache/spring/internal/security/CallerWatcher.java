package dev.txcache.spring.internal.security;

/** Reports each read of the caller's identity to the running frames. It needs no library. */
public interface CallerWatcher {
  /** Runs in a miss's frame, before its method. */
  void beforeMiss();

  /** Returns text that is equal for two callers only if they are one user with the same rights. */
  String identity();
}
