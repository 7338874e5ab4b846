package dev.txcache.internal.session;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.session.SqlSummary.Effect;
import dev.txcache.internal.session.SqlSummary.Kind;
import java.sql.Connection;
import java.sql.SQLException;

/** Tells a {@link SessionTransaction} of SQL that has begun, ended or set up a transaction. */
final class SqlEffects {
  private final JdbcSession session;
  private final BorrowedConnection borrowed;
  private final SessionTransaction transaction;
  private final Isolation isolation;

  SqlEffects(JdbcSession session) {
    this.session = session;
    this.borrowed = session.borrowed;
    this.transaction = session.transaction;
    this.isolation = session.isolation;
  }

  /**
   * Follows what SQL has done to the transaction.
   *
   * @param wasOpen whether the server had a transaction open before it
   */
  void follow(SqlSummary sql, boolean wasOpen, boolean succeeded, ThreadState thread)
      throws SQLException {
    borrowed.observeCommit(thread);
    boolean ends = sql.has(Effect.ENDS_TRANSACTION);
    if (borrowed.isInTransaction()) {
      if (ends && succeeded) {
        onTransactionChained(sql);
      }
    } else if (wasOpen || ends || session.autoCommit()) {
      if (!transaction.hasReadTransaction() && succeeded && sql.kind() == Kind.OTHER) {
        borrowed.onPossibleCommit(thread);
      }
      transaction.end();
      if (wasOpen || ends) {
        session.evictions.afterCommit();
      }
    } else {
      // Nothing reached the server.
      transaction.onServerIdle();
    }
    if (!sql.effects().isEmpty()) {
      followSettings(sql);
    }
  }

  /** The SQL has ended one transaction and begun another. */
  private void onTransactionChained(SqlSummary sql) throws SQLException {
    boolean inheritsOurLevel =
        transaction.hasOurSnapshot()
            && sql.kind() == Kind.SESSION
            && !sql.has(Effect.BEGINS_TRANSACTION)
            && !sql.has(Effect.SETS_ISOLATION)
            && isolation.isKnown()
            && isolation.level() < Connection.TRANSACTION_REPEATABLE_READ;
    transaction.end();
    if (inheritsOurLevel) {
      borrowed.postgres().setIsolationOfTransaction("READ COMMITTED");
    }
    // A chained transaction has the level of the last, which need not be the session's.
    isolation.forget();
    transaction.onSetUp();
    if (sql.kind() != Kind.SESSION) {
      transaction.onUnreportedRead();
    }
  }

  private void followSettings(SqlSummary sql) {
    if (sql.has(Effect.SETS_SAVEPOINT)
        || (sql.has(Effect.SETS_ISOLATION) && borrowed.isInTransaction())) {
      transaction.onSetUp();
    }
    boolean resets = sql.has(Effect.RESETS_ALL);
    if (sql.has(Effect.SETS_DEFAULT_ISOLATION)
        || (resets && isolation.first() != Connection.TRANSACTION_READ_COMMITTED)) {
      session.pool.onIsolationSetBySql();
    }
    if (!resets && !sql.has(Effect.SETS_ISOLATION) && !sql.has(Effect.SETS_DEFAULT_ISOLATION)) {
      return;
    }
    if (transaction.state().isPinned() || transaction.state().isUpgraded()) {
      // The server would now answer with the level that we gave it.
      isolation.keepForTransaction();
    } else {
      isolation.forget();
      if (sql.kind() == Kind.SESSION && sql.has(Effect.SETS_ISOLATION)) {
        transaction.onIsolationSetBySql();
      }
    }
  }
}
