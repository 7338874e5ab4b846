package dev.txcache.server.internal.net;

import static java.util.Objects.requireNonNull;

import dev.txcache.server.internal.store.Tally;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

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

  private final Map<Refusal, LongAdder> refusals = Tally.adders(Refusal.class);

  public long refusals(Refusal reason) {
    return requireNonNull(refusals.get(reason)).sum();
  }

  void refused(Refusal reason) {
    requireNonNull(refusals.get(reason)).increment();
  }
}
