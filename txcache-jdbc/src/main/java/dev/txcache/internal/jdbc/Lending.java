package dev.txcache.internal.jdbc;

import dev.txcache.internal.jdbc.OuterPool.Caller;
import java.sql.SQLException;

/**
 * Follows one of the driver's connections into and out of a pool around it. In the pool, it belongs
 * to no thread and has no snapshot of ours.
 */
final class Lending {
  private final JdbcSession session;
  private volatile boolean isInPool;

  Lending(JdbcSession session, boolean isInPool) {
    this.session = session;
    this.isInPool = isInPool;
  }

  boolean isInPool() {
    return isInPool;
  }

  void onRequestBegin() throws SQLException {
    if (isInPool) {
      isInPool = false;
      session.onLent(true);
    }
  }

  /** A pool that does not announce a loan shows it only by the borrower's first use. */
  void onUse() throws SQLException {
    if (isInPool && OuterPool.caller() == Caller.BORROWER) {
      onUnannouncedLoan();
      isInPool = false;
      session.onLent(false);
    }
  }

  /** Pools clear warnings on taking a connection back, even those that announce nothing. */
  void onWarningsCleared() throws SQLException {
    if (!session.pool().isDriversOwn()) {
      return;
    }
    Caller caller = OuterPool.caller();
    if (caller == Caller.RETURN && isInPool) {
      onUnannouncedLoan();
    } else if (caller != Caller.BORROWER) {
      onRequestEnd();
    }
  }

  void onRequestEnd() throws SQLException {
    if (session.pool().isDriversOwn() && !isInPool) {
      isInPool = true;
      session.onReturned();
    }
  }

  private void onUnannouncedLoan() {
    if (!session.autoCommit()) {
      session.pool().sawUnannouncedTransaction();
    }
  }
}
