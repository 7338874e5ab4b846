package dev.txcache.failover;

import java.sql.Connection;
import java.util.function.Consumer;

/** One run of a request's work. At most one instance of a request commits. Not thread-safe. */
public interface Instance {
  /** How an instance has ended. */
  enum Ending {
    COMMITTED,
    /** It has failed, or lost to another instance. */
    ROLLED_BACK,
    UNKNOWN
  }

  /** Returns the connection to one of the request's sites. Closing it does nothing. */
  Connection connection(String site);

  /** Returns the connection of a request that has one site. */
  Connection connection();

  /**
   * Runs the action on the caller's thread once this instance has ended, unless the process dies
   * first. What it throws is logged.
   */
  void onEnd(Consumer<Ending> action);
}
