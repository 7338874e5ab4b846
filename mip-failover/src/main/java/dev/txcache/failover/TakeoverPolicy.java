package dev.txcache.failover;

import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import java.sql.SQLException;
import java.time.Duration;

/**
 * How one {@link Settler} treats running instances. To stop one is always safe, so this decides
 * only whether a request makes progress. Not thread-safe.
 */
abstract class TakeoverPolicy {
  /** Returns whether a running instance that is in no prepared one's way must be waited for. */
  boolean awaitsRunning() {
    return true;
  }

  /** Called after each look that finds an instance running. Returns whether to stop it. */
  abstract boolean onRunning() throws SQLException;

  /** Called after each look that leaves no instance. Returns whether the settler is done. */
  boolean onNothingLeft() {
    return true;
  }

  /** Returns what to add to the error of a time-out. */
  String advice() {
    return "";
  }

  /** A sweep stops whatever keeps an abandoned instance from being rolled back. */
  static TakeoverPolicy ofSweep() {
    return new TakeoverPolicy() {
      @Override
      boolean awaitsRunning() {
        return false;
      }

      @Override
      boolean onRunning() {
        return true;
      }
    };
  }

  /**
   * A call whose own instance was stopped awaits the result of whoever did that. It runs again only
   * if no instance has been at work for this long.
   */
  static TakeoverPolicy givingWayFor(long nanos) {
    return new TakeoverPolicy() {
      private long quietSince = System.nanoTime();

      @Override
      boolean onRunning() {
        quietSince = System.nanoTime();
        return false;
      }

      @Override
      boolean onNothingLeft() {
        return System.nanoTime() - quietSince > nanos;
      }
    };
  }

  /**
   * Any other call waits until the request's first site lets it take over. That site keeps one
   * bound for all callers, and doubles it at each takeover.
   */
  static TakeoverPolicy untilTakeover(RequestConnections family, Duration firstBound) {
    SiteConnection first = family.links().get(0);
    return new TakeoverPolicy() {
      private boolean hasAsked;
      private String advice = "";

      @Override
      boolean onRunning() throws SQLException {
        advice = first.upgradeAdvice().map(step -> " " + step).orElse("");
        hasAsked |= advice.isEmpty();
        return advice.isEmpty() && first.mayTakeOver(family.request(), true, firstBound);
      }

      @Override
      boolean onNothingLeft() {
        try {
          if (hasAsked) {
            // The next instance is to have a whole bound of its own.
            first.mayTakeOver(family.request(), false, firstBound);
          }
        } catch (SQLException e) {
          Log.LOGGER.log(System.Logger.Level.DEBUG, "Could not reset a takeover's clock", e);
        }
        return true;
      }

      @Override
      String advice() {
        return advice;
      }
    };
  }
}
