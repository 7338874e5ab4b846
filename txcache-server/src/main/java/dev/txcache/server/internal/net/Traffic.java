package dev.txcache.server.internal.net;

import static java.util.Objects.requireNonNull;

import dev.txcache.server.internal.store.Tally;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;

/** The connections of the cache port, and the buffers of both ports. Thread-safe. */
public final class Traffic {
  /** Why the server closes a connection. */
  public enum Refusal {
    TOO_MANY,
    MALFORMED,
    WRONG_SECRET,
    SILENT,
    STALLED,
    UNREAD_REPLIES,
    NO_ROOM,
    TLS
  }

  private static final long MEMORY_TROUBLE_NANOS = TimeUnit.SECONDS.toNanos(10);

  public final AtomicInteger connections = new AtomicInteger();
  public final LongAdder bufferBytes = new LongAdder();

  final int maxConnections;

  private final Map<Refusal, LongAdder> refusals = Tally.adders(Refusal.class);
  private volatile long outOfMemoryAtNanos = System.nanoTime() - MEMORY_TROUBLE_NANOS;

  public Traffic(int maxConnections) {
    this.maxConnections = maxConnections;
  }

  /** Returns what keeps good clients from being served. */
  public List<String> problems() {
    List<String> problems = new ArrayList<>();
    if (connections.get() >= maxConnections) {
      problems.add(
          "it has " + maxConnections + " connections, and refuses more; raise --max-connections");
    }
    if (System.nanoTime() - outOfMemoryAtNanos < MEMORY_TROUBLE_NANOS) {
      problems.add(
          "it has just run out of memory; see its log, and lower --max-size or raise -Xmx");
    }
    return problems;
  }

  void failed(Throwable error) {
    if (error instanceof OutOfMemoryError) {
      outOfMemoryAtNanos = System.nanoTime();
    }
  }

  public long refusals(Refusal reason) {
    return requireNonNull(refusals.get(reason)).sum();
  }

  void refused(Refusal reason) {
    requireNonNull(refusals.get(reason)).increment();
  }
}
