package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.jdbc.SqlSummary.Effect;
import dev.txcache.internal.jdbc.SqlSummary.Kind;
import java.sql.Connection;
import java.sql.SQLException;

/** Keeps a session in step with SQL that begins, ends or sets up a transaction. */
final class SqlEffects {
  private final JdbcSession session;
  private final Loan loan;
  private final PinnedBackend pinned;
  private final Isolation isolation;

  SqlEffects(JdbcSession session) {
    this.session = session;
    this.loan = session.loan();
    this.pinned = session.pinned();
    this.isolation = session.knownIsolation();
  }

  /**
   * Follows what SQL has done to the transaction.
   *
   * @param wasOpen whether the server had a transaction open before it
   */
  void follow(SqlSummary sql, boolean wasOpen, boolean succeeded) throws SQLException {
    loan.observeCommit();
    boolean ends = sql.has(Effect.ENDS_TRANSACTION);
    if (loan.isInTransaction()) {
      if (ends && succeeded) {
        onTransactionChained(sql);
      }
    } else if (wasOpen || ends || session.autoCommit()) {
      if (!session.hasReadTransaction() && succeeded && sql.kind() == Kind.OTHER) {
        session.countCommit();
      }
      session.endTransaction();
      if (wasOpen || ends) {
        session.evictions().afterCommit();
      }
    } else {
      // Nothing reached the server, so the snapshot of any hits still holds.
      pinned.forget();
    }
    if (!sql.effects().isEmpty()) {
      followSettings(sql);
    }
  }

  /** The SQL has ended one transaction and begun another. */
  private void onTransactionChained(SqlSummary sql) throws SQLException {
    boolean inheritsOurLevel =
        session.hasOurSnapshot()
            && sql.kind() == Kind.SESSION
            && !sql.has(Effect.BEGINS_TRANSACTION)
            && !sql.has(Effect.SETS_ISOLATION)
            && isolation.isKnown()
            && isolation.level() < Connection.TRANSACTION_REPEATABLE_READ;
    session.endTransaction();
    if (inheritsOurLevel) {
      requireNonNull(loan.backend()).setIsolationOfTransaction("READ COMMITTED");
    }
    // A chained transaction has the level of the last, which need not be the session's.
    isolation.forget();
    pinned.refuseOptionalPin();
    if (sql.kind() != Kind.SESSION) {
      pinned.onDataSeen();
    }
  }

  private void followSettings(SqlSummary sql) {
    if (sql.has(Effect.SETS_SAVEPOINT)
        || (sql.has(Effect.SETS_ISOLATION) && loan.isInTransaction())) {
      pinned.refuseOptionalPin();
    }
    boolean resets = sql.has(Effect.RESETS_ALL);
    if (sql.has(Effect.SETS_DEFAULT_ISOLATION)
        || (resets && isolation.first() != Connection.TRANSACTION_READ_COMMITTED)) {
      session.pool().sawIsolationSetBySql();
    }
    if (!resets && !sql.has(Effect.SETS_ISOLATION) && !sql.has(Effect.SETS_DEFAULT_ISOLATION)) {
      return;
    }
    if (pinned.hasEntered() || session.unpinned().isOpen()) {
      // The server would now answer with the level that we gave it.
      isolation.keepForTransaction();
    } else {
      isolation.forget();
      if (sql.kind() == Kind.SESSION && sql.has(Effect.SETS_ISOLATION)) {
        session.onLevelOfTransactionSet();
      }
    }
  }
}
