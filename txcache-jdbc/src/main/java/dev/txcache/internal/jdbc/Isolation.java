package dev.txcache.internal.jdbc;

import static dev.txcache.internal.jdbc.ConnectionSettings.UNKNOWN_ISOLATION;

import dev.txcache.internal.postgres.Backend;
import java.sql.Connection;
import java.sql.SQLException;

/** One connection's isolation level, as JDBC has set it or, after SQL has, as the server says. */
final class Isolation {
  private int level;
  private int lastSet;

  /** The level was set before there was a connection to tell. */
  private boolean isPending;

  /** The server was asked in a transaction, and the next may have another level. */
  private boolean endsWithTransaction;

  Isolation(int level) {
    this.level = level;
    this.lastSet = level;
  }

  boolean isKnown() {
    return level != UNKNOWN_ISOLATION;
  }

  /** Returns the level, or {@link ConnectionSettings#UNKNOWN_ISOLATION}. */
  int level() {
    return level;
  }

  /** Returns the level that JDBC has set last, or else the first. */
  int lastSet() {
    return lastSet;
  }

  void set(int value, boolean isApplied) {
    level = value;
    lastSet = value;
    isPending = !isApplied;
    endsWithTransaction = false;
  }

  void applyTo(Connection borrowed) throws SQLException {
    if (isPending) {
      borrowed.setTransactionIsolation(level);
    }
  }

  void ask(Backend backend) throws SQLException {
    level = backend.askIsolation();
    endsWithTransaction = !backend.isIdle();
  }

  /** Keeps the level until the transaction ends, and then forgets it. */
  void keepForTransaction() {
    endsWithTransaction = true;
  }

  void forget() {
    level = UNKNOWN_ISOLATION;
    endsWithTransaction = false;
  }

  void onTransactionEnd() {
    if (endsWithTransaction) {
      forget();
    }
  }
}
