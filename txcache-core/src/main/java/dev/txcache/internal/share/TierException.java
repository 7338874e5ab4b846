package dev.txcache.internal.share;

import dev.txcache.internal.reason.Reason;

/** The shared tier did not serve a request. */
public final class TierException extends Exception {
  private final Reason reason;

  public TierException(Reason reason) {
    super(reason.message(), null, false, false);
    this.reason = reason;
  }

  public Reason reason() {
    return reason;
  }
}
