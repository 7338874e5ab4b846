package dev.txcache.internal.call;

import org.jspecify.annotations.Nullable;

/**
 * Whether a transaction has failed, and whether its call may then run again. Not thread-safe.
 *
 * <p>Only an implicit transaction, which is one cacheable call, ever runs again, and only while it
 * has done nothing that must not happen twice.
 */
final class RetryPolicy {
  static final int MAX_ATTEMPTS = 4;

  private @Nullable SnapshotLostException failure;
  private boolean isRepeatable = true;
  private boolean hasTakenHit;
  private boolean hasTriedToWrite;

  void onHit() {
    hasTakenHit = true;
  }

  void onSideEffect() {
    isRepeatable = false;
  }

  /** Fails the transaction, and returns the error for its caller to throw. */
  SnapshotLostException fail(String why, @Nullable Exception cause) {
    failure = SnapshotLostException.because(why, cause);
    return failure;
  }

  /**
   * Decides on a statement that a pin has refused because it writes. The call goes on without pins,
   * unless a hit may have fed the write and the call can start over. Returns whether it goes on.
   */
  boolean onWriteAttempt(boolean canRepeatStatement, boolean areReadsKnown) {
    hasTriedToWrite = true;
    if (!canRepeatStatement || (hasTakenHit && isRepeatable && areReadsKnown)) {
      failure = SnapshotLostException.ofWrite();
    }
    return failure == null;
  }

  boolean hasFailed() {
    return failure != null;
  }

  boolean hasTriedToWrite() {
    return hasTriedToWrite;
  }

  boolean shouldRunAgain() {
    return failure != null && isRepeatable;
  }

  void checkNotFailed() throws SnapshotLostException {
    if (failure != null) {
      throw failure;
    }
  }
}
