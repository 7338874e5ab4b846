package dev.txcache.internal.feed;

import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;

/**
 * Works out the lease that this process needs, from its transactions' claims. Thread-safe.
 *
 * <p>A transaction publishes its claim and then reads {@link #claimableFrom}. A poll raises that
 * mark and then reads the claims. So a claim that has passed the check is in every later lease.
 */
public final class Leases {
  public static final long NONE = Long.MAX_VALUE;

  /** A process counts as busy, and leases its newest pin, for this long after a claim. */
  private static final long BUSY_NANOS = TimeUnit.MILLISECONDS.toNanos(250);

  /** A claim this old belongs to a leaked connection. The server has expired its pin by default. */
  private static final long ABANDONED_NANOS = TimeUnit.MINUTES.toNanos(10);

  /** A transaction's need that a pin, and all later ones, stay enterable. */
  public final class Claim {
    private final long madeAtNanos;
    private volatile long pin;

    private Claim(long pin, long nowNanos) {
      this.pin = pin;
      this.madeAtNanos = nowNanos;
    }

    public void raiseTo(long newer) {
      pin = newer;
    }

    public void release() {
      claims.remove(this);
    }
  }

  private final Set<Claim> claims = ConcurrentHashMap.newKeySet();
  private final long retentionNanos;
  private volatile long claimedAtNanos = Long.MIN_VALUE;
  private volatile long claimableFrom = NONE;
  private volatile long leasedFrom;

  /** Of the poll under way. */
  private long offered = NONE;

  Leases(long retentionNanos) {
    this.retentionNanos = retentionNanos;
  }

  /** Publishes a claim. It can be relied on if the pin is claimable afterwards. */
  public Claim claim(long pin, long nowNanos) {
    Claim claim = new Claim(pin, nowNanos);
    claims.add(claim);
    // Rarely written, since every transaction reads the mark next to it.
    if (claimedAtNanos < nowNanos - BUSY_NANOS / 16) {
      claimedAtNanos = nowNanos;
    }
    return claim;
  }

  /** Returns the oldest pin that a new claim can rely on, or {@link #NONE}. */
  public long claimableFrom() {
    return claimableFrom;
  }

  /** Returns the oldest pin that the server holds for this process, or zero. */
  long leasedFrom() {
    return leasedFrom;
  }

  boolean isIdle() {
    return claimableFrom == NONE && claims.isEmpty();
  }

  /** Returns the pin to lease from, or zero for no lease. */
  long beforePoll(Era era, long nowNanos) {
    long newest = era.head().pin();
    if (claimedAtNanos < nowNanos - BUSY_NANOS - retentionNanos && claims.isEmpty()) {
      offered = NONE;
    } else {
      offered = retentionNanos == 0 ? newest : era.oldestPinSince(nowNanos - retentionNanos);
    }
    claimableFrom = Math.max(claimableFrom, offered);

    long from = offered;
    for (Claim claim : claims) {
      if (nowNanos - claim.madeAtNanos > ABANDONED_NANOS + retentionNanos) {
        claim.release();
      } else {
        from = Math.min(from, claim.pin);
      }
    }
    return from == NONE ? 0 : from;
  }

  /** Pins that only live claims hold are not offered again, or claims could chain for ever. */
  void afterPoll(long leasedFrom) {
    this.leasedFrom = leasedFrom;
    claimableFrom = leasedFrom == 0 ? NONE : Math.max(leasedFrom, offered);
  }
}
