package dev.txcache.internal.tier;

import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Stops requests to one node of the shared tier after repeated failures. Thread-safe.
 *
 * <p>There is no half-open state, so no caller waits on a dead node. While the breaker is open, a
 * background thread probes the node, and closes the breaker once the node answers.
 */
final class CircuitBreaker {
  static final long PROBE_MILLIS = 500;

  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int FAILURES_TO_OPEN = 3;

  private final String node;
  private final AtomicInteger consecutiveFailures = new AtomicInteger();
  private volatile @Nullable String problem;

  CircuitBreaker(String node) {
    this.node = node;
  }

  boolean isOpen() {
    return problem != null;
  }

  @Nullable String problem() {
    return problem;
  }

  void onSuccess() {
    if (consecutiveFailures.get() != 0) {
      consecutiveFailures.set(0);
    }
  }

  /** Counts a failure, and returns whether it opened the breaker. */
  boolean onFailure(Throwable cause) {
    return consecutiveFailures.incrementAndGet() >= FAILURES_TO_OPEN && open(cause);
  }

  /** Opens the breaker or updates its reason, and returns whether it was closed before. */
  synchronized boolean open(Throwable cause) {
    boolean wasClosed = problem == null;
    problem = node + " is not in use: " + describe(cause);
    if (wasClosed) {
      LOG.log(System.Logger.Level.WARNING, "{0}", problem);
    }
    return wasClosed;
  }

  synchronized void close() {
    consecutiveFailures.set(0);
    if (problem != null) {
      problem = null;
      LOG.log(System.Logger.Level.INFO, "{0} is in use again", node);
    }
  }

  static String describe(Throwable error) {
    Throwable root = error;
    while (root.getCause() != null) {
      root = root.getCause();
    }
    if (root instanceof UnknownHostException) {
      return "its name does not resolve";
    }
    if (root instanceof TimeoutException || root instanceof SocketTimeoutException) {
      return "it does not answer in time";
    }
    return root.getMessage() == null ? root.getClass().getSimpleName() : root.getMessage();
  }
}
