package dev.txcache.internal.tier;

import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/**
 * Keeps callers away from one node that fails. Thread-safe.
 *
 * <p>No caller is used as a probe: while it is open, a background thread tries the node.
 */
final class Breaker {
  static final long PROBE_MILLIS = 500;

  private static final System.Logger LOG = System.getLogger("dev.txcache");
  private static final int FAILURES_TO_OPEN = 3;

  private final String node;
  private final AtomicInteger failuresInARow = new AtomicInteger();
  private volatile @Nullable String problem;

  Breaker(String node) {
    this.node = node;
  }

  boolean isOpen() {
    return problem != null;
  }

  @Nullable String problem() {
    return problem;
  }

  void answered() {
    if (failuresInARow.get() != 0) {
      failuresInARow.set(0);
    }
  }

  /** Returns whether this failure has opened it. */
  boolean failed(Throwable cause) {
    return failuresInARow.incrementAndGet() >= FAILURES_TO_OPEN && open(cause);
  }

  /** Returns whether it was closed until now. */
  synchronized boolean open(Throwable cause) {
    boolean wasClosed = problem == null;
    problem = node + " is not in use: " + describe(cause);
    if (wasClosed) {
      LOG.log(System.Logger.Level.WARNING, "{0}", problem);
    }
    return wasClosed;
  }

  synchronized void close() {
    failuresInARow.set(0);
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
