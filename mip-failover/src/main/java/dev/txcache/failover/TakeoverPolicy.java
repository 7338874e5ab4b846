package dev.txcache.failover;

import static java.lang.System.Logger.Level.DEBUG;

import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * Decides when one {@link Settler} stops a request's running instances. Stopping one is always
 * safe, so the policy affects only whether the request makes progress. Not thread-safe.
 */
abstract class TakeoverPolicy {
  /** Returns whether to wait for a running instance even if no prepared one depends on it. */
  boolean waitsForRunning() {
    return true;
  }

  /** Returns whether to give up on a running instance that may not be stopped yet. */
  boolean givesUpAtOnce() {
    return false;
  }

  /** Called after each pass that finds an instance running. Returns whether to stop it. */
  abstract boolean onRunningInstance() throws SQLException;

  /** Called after each pass that leaves no instance. Returns whether the settler is done. */
  boolean onNoInstanceLeft() {
    return true;
  }

  /** Returns text to append to the message of a time-out. */
  String timeoutAdvice() {
    return "";
  }

  /** For a sweep, which stops whatever keeps an abandoned instance from being rolled back. */
  static TakeoverPolicy immediately() {
    return new TakeoverPolicy() {
      @Override
      boolean waitsForRunning() {
        return false;
      }

      @Override
      boolean onRunningInstance() {
        return true;
      }
    };
  }

  /**
   * For a call whose own instance was stopped. It waits for the result of the call that took over,
   * and is done without one only when no instance has been running for {@code idleNanos}.
   */
  static TakeoverPolicy never(long idleNanos) {
    return new TakeoverPolicy() {
      private long idleSince = System.nanoTime();

      @Override
      boolean onRunningInstance() {
        idleSince = System.nanoTime();
        return false;
      }

      @Override
      boolean onNoInstanceLeft() {
        return System.nanoTime() - idleSince > idleNanos;
      }
    };
  }

  /**
   * For any other call, which waits until the request's first site lets it take over. That site
   * keeps one bound on the wait for all callers, and doubles it at each takeover.
   */
  static TakeoverPolicy whenSiteAllows(
      RequestConnections connections, Duration firstBound, boolean waits) {
    SiteConnection first = connections.all().get(0);
    return new TakeoverPolicy() {
      private boolean hasAsked;
      private String advice = "";

      @Override
      boolean givesUpAtOnce() {
        return !waits;
      }

      @Override
      boolean onRunningInstance() throws SQLException {
        advice = first.checkSchemaVersion().map(step -> " " + step).orElse("");
        hasAsked |= advice.isEmpty();
        return advice.isEmpty() && first.requestTakeover(connections.requestId(), true, firstBound);
      }

      @Override
      boolean onNoInstanceLeft() {
        try {
          if (hasAsked) {
            // Resets the site's clock, so that the next instance gets the whole bound.
            first.requestTakeover(connections.requestId(), false, firstBound);
          }
        } catch (SQLException e) {
          Log.LOGGER.log(DEBUG, "Could not reset a takeover's clock", e);
        }
        return true;
      }

      @Override
      String timeoutAdvice() {
        return advice;
      }
    };
  }
}
