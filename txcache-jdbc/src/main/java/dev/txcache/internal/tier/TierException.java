package dev.txcache.internal.tier;

import static java.util.Objects.requireNonNull;

/** The tier did not serve a request. Messages are few, and each completes "because it ...". */
public final class TierException extends Exception {
  static final String DOWN = "found the shared tier down";
  static final String FAILED = "got no answer from the shared tier in time";
  static final String OTHER_ERA = "found that the cache server does not follow its database";
  public static final String BACKLOG = "found the queue of writes to the shared tier full";

  public TierException(String reason) {
    super(reason, null, false, false);
  }

  public String reason() {
    return requireNonNull(getMessage());
  }
}
