package dev.txcache.server.net;

import java.util.concurrent.atomic.AtomicInteger;

/** The connections of the cache port. Thread-safe. */
public final class Traffic {
  /** Why the server closes a connection. */
  public enum Refusal {
    TOO_MANY,
    MALFORMED,
    WRONG_SECRET,
    SILENT,
    UNREAD_REPLIES,
    TLS
  }

  public final AtomicInteger connections = new AtomicInteger();

  private final java.util.concurrent.atomic.AtomicLongArray refusals =
      new java.util.concurrent.atomic.AtomicLongArray(Refusal.values().length);

  public long refusals(Refusal reason) {
    return refusals.get(reason.ordinal());
  }

  void refused(Refusal reason) {
    refusals.incrementAndGet(reason.ordinal());
  }
}
