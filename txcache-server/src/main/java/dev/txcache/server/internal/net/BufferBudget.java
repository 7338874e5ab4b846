package dev.txcache.server.internal.net;

import static java.util.Objects.requireNonNull;

import io.netty.util.concurrent.EventExecutor;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Bounds the buffers of one event loop's connections, in bytes and in time. Runs on that loop.
 *
 * <p>A connection holds buffers only while a request or a reply is under way, so those that have
 * held theirs longest are the stalled ones. They are dropped when they have made no progress for
 * too long, or as soon as others need the room.
 */
final class BufferBudget {
  /** A connection. After either kind of drop it holds nothing. */
  interface Holder {
    long heldBytes();

    /** Returns whether it has ever sent a whole request and taken its reply. */
    boolean hasBeenServed();

    void dropAsStalled();

    void dropForRoom();
  }

  static final int PATIENCE_SECONDS = 5;

  private static final long CHECK_MILLIS = 250;

  private static final class Account {
    final long sinceNanos = System.nanoTime();
    long bytes;

    boolean isOlderThan(int seconds) {
      return System.nanoTime() - sinceNanos > TimeUnit.SECONDS.toNanos(seconds);
    }
  }

  private final EventExecutor loop;
  private final long maxBytes;
  private final Traffic traffic;

  /** In order of their last progress. */
  private final Map<Holder, Account> accounts = new LinkedHashMap<>();

  private long bytes;
  private boolean isCheckDue;

  BufferBudget(EventExecutor loop, long maxBytes, Traffic traffic) {
    this.loop = loop;
    this.maxBytes = maxBytes;
    this.traffic = traffic;
  }

  /** Records what a connection holds now, and drops connections until all fits. */
  void update(Holder holder, boolean hasProgressed) {
    if (hasProgressed) {
      remove(holder);
    }
    measure(holder);
    // The protocol bounds what one connection holds.
    while (bytes > maxBytes && accounts.size() > 1) {
      Holder victim = likeliestStalled();
      long before = bytes;
      // Replies drain without a word, so it may hold less than it did.
      measure(victim);
      if (bytes >= before) {
        remove(victim);
        victim.dropForRoom();
      }
    }
    if (!isCheckDue && !accounts.isEmpty()) {
      scheduleCheck();
    }
  }

  void remove(Holder holder) {
    Account account = accounts.remove(holder);
    if (account != null) {
      add(-account.bytes);
    }
  }

  /** Drops one connection that has been stalled for a second, and returns whether there was one. */
  boolean dropOneStalled() {
    for (Holder holder : List.copyOf(accounts.keySet())) {
      if (dropIfOlderThan(1, holder)) {
        return true;
      }
    }
    return false;
  }

  private boolean dropIfOlderThan(int seconds, Holder holder) {
    measure(holder);
    Account account = accounts.get(holder);
    if (account == null || !account.isOlderThan(seconds)) {
      return false;
    }
    remove(holder);
    holder.dropAsStalled();
    return true;
  }

  /**
   * Returns the oldest of those that hold half the average or more, which spares a client that is
   * still greeting. One that has been served before is spared for a second, since a flood of
   * newcomers makes anyone the oldest within a millisecond.
   */
  private Holder likeliestStalled() {
    long least = bytes / accounts.size() / 2;
    Holder spared = null;
    for (Map.Entry<Holder, Account> each : accounts.entrySet()) {
      if (each.getValue().bytes >= least) {
        if (!each.getKey().hasBeenServed() || each.getValue().isOlderThan(1)) {
          return each.getKey();
        }
        spared = spared == null ? each.getKey() : spared;
      }
    }
    return requireNonNull(spared);
  }

  private void measure(Holder holder) {
    long held = holder.heldBytes();
    if (held == 0) {
      remove(holder);
    } else {
      Account account = accounts.computeIfAbsent(holder, absent -> new Account());
      add(held - account.bytes);
      account.bytes = held;
    }
  }

  private void add(long more) {
    bytes += more;
    traffic.bufferBytes.add(more);
  }

  private void scheduleCheck() {
    isCheckDue = true;
    Future<?> unused = loop.schedule(this::check, CHECK_MILLIS, TimeUnit.MILLISECONDS);
  }

  private void check() {
    isCheckDue = false;
    List.copyOf(accounts.keySet()).forEach(holder -> dropIfOlderThan(PATIENCE_SECONDS, holder));
    if (!isCheckDue && !accounts.isEmpty()) {
      scheduleCheck();
    }
  }
}
