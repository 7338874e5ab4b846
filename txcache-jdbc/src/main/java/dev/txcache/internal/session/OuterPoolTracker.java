package dev.txcache.internal.session;

import dev.txcache.internal.session.OuterPool.Caller;
import java.sql.SQLException;

/**
 * Follows one of the driver's connections into and out of a pool around it. In the pool, it belongs
 * to no thread and has no snapshot of ours.
 */
public final class OuterPoolTracker {
  private final JdbcSession session;
  private volatile boolean isInPool;

  OuterPoolTracker(JdbcSession session, boolean isInPool) {
    this.session = session;
    this.isInPool = isInPool;
  }

  boolean isInPool() {
    return isInPool;
  }

  public void onRequestBegin() throws SQLException {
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
  public void onWarningsCleared() throws SQLException {
    if (!session.pool.isDriversOwn()) {
      return;
    }
    Caller caller = OuterPool.caller();
    if (caller == Caller.RETURN && isInPool) {
      onUnannouncedLoan();
    } else if (caller != Caller.BORROWER) {
      onRequestEnd();
    }
  }

  public void onRequestEnd() throws SQLException {
    if (session.pool.isDriversOwn() && !isInPool) {
      isInPool = true;
      session.onReturned();
    }
  }

  private void onUnannouncedLoan() {
    if (!session.autoCommit()) {
      session.pool.onUnannouncedTransaction();
    }
  }
}
