package dev.txcache.internal.session;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.source.SourceConnection;
import java.sql.SQLException;

/**
 * Rows that are still to be fetched at a pin. DDL cannot move their transaction to another pin
 * until they are closed, since what they will read is not known. A commit of its own thread can,
 * and then they keep theirs.
 */
public final class Cursor {
  private final JdbcSession session;
  private final ReadTransaction readTransaction;
  private final long pin;
  private boolean isOpen = true;

  Cursor(JdbcSession session, ReadTransaction readTransaction) {
    this.session = session;
    this.readTransaction = readTransaction;
    this.pin = session.transaction.pinNumber();
    readTransaction.onCursorOpened();
  }

  /** Makes a move through the rows, and records what it has read if it had to fetch. */
  public boolean fetch(SqlAction<Boolean> move) throws SQLException {
    ThreadState thread = ThreadState.current();
    try {
      session.borrowed.beforeStatement();
      boolean result = Boolean.TRUE.equals(move.run());
      SourceConnection.Report report = session.borrowed.source().takeReport();
      if (report != null) {
        if (report.reads().isUncacheableFor(Reason.DDL)) {
          SessionTransaction.withSqlErrors(() -> readTransaction.onDdlConflict(false, null));
        }
        if (report.pin() != pin) {
          thread.markUncacheable(Reason.EARLIER_CURSOR);
        }
        session.transaction.recordReads(report, readTransaction, thread);
      }
      return result;
    } catch (SQLException e) {
      readTransaction.onUntaggedRead();
      throw session.borrowed.onError(e, thread);
    }
  }

  /** Call when no more rows can be fetched. */
  public void close() {
    if (isOpen) {
      isOpen = false;
      readTransaction.onCursorClosed();
    }
  }
}
