package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.jdbc.SqlSummary.Effect;
import dev.txcache.internal.jdbc.SqlSummary.Kind;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.Report;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Decides which snapshot one connection's SQL is owed, and runs it there. */
final class StatementRunner {
  static final String SESSION_STATE = "sets or shows the state of its session";

  private final JdbcSession session;
  private final Loan loan;
  private final PinnedBackend pinned;
  private final PinnedExecution atPin;
  private final SqlEffects effects;

  StatementRunner(JdbcSession session) {
    this.session = session;
    this.loan = session.loan();
    this.pinned = session.pinned();
    this.atPin = new PinnedExecution(session);
    this.effects = new SqlEffects(session);
  }

  /** Returns whether a query that ran now would begin a transaction by entering a pin. */
  boolean expectsToEnter() {
    Backend backend = loan.backend();
    if (backend == null || session.lending().isInPool()) {
      return false;
    }
    ReadTransaction transaction = session.transactionOfSql(session.bind());
    return transaction != null
        && backend.isIdle()
        && backend.canJoinStatements()
        && !isLeftUnpinned(transaction, Kind.QUERY)
        // A twin that fails does not say which pin it has entered.
        && !(backend.survivesErrors() && session.isPinOptional(transaction))
        && transaction.wantsPin()
        && !transaction.expectsOneStatement();
  }

  /** An optional pin is entered only where PostgreSQL itself would take the snapshot. */
  private boolean isLeftUnpinned(ReadTransaction transaction, Kind kind) {
    return !pinned.hasEntered()
        && session.isPinOptional(transaction)
        && !(kind == Kind.QUERY && pinned.allowsOptionalPin() && session.isCacheInUse());
  }

  /**
   * Runs a statement.
   *
   * @param twin the same with the call to enter a pin in front, if it can be had
   * @return what the plain statement returned, or null if the twin ran instead
   */
  <T> @Nullable T run(
      TrackedStatement<?> statement, String sql, SqlAction<T> plain, @Nullable Twin twin)
      throws SQLException {
    session.checkOpen();
    loan.observeHiddenCommit();
    SqlSummary summary = SqlSummary.of(sql);
    return follow(summary, () -> route(statement, sql, summary, plain, twin));
  }

  /** Runs SQL, and tells the session what became of its transaction. */
  private <T> @Nullable T follow(SqlSummary summary, SqlAction<T> action) throws SQLException {
    boolean wasOpen = loan.isInTransaction();
    boolean succeeded = false;
    try {
      T result = action.run();
      succeeded = true;
      return result;
    } catch (SQLException e) {
      if (loan.isBroken()) {
        session.onDeath();
      }
      throw loan.failed(e);
    } finally {
      effects.follow(summary, wasOpen, succeeded);
    }
  }

  private <T> @Nullable T route(
      TrackedStatement<?> statement,
      String sql,
      SqlSummary summary,
      SqlAction<T> plain,
      @Nullable Twin twin)
      throws SQLException {
    if (session.lending().isInPool()) {
      return plain.run();
    }
    ThreadState thread = session.bind();
    ReadTransaction transaction = session.transactionOfSql(thread);
    Backend backend = loan.backend();
    if (transaction == null || backend == null) {
      thread.leaveSnapshot(session.engine());
      if (summary.kind() != Kind.SESSION) {
        pinned.onDataSeen();
      }
      return plain.run();
    }
    if (thread.isInAnotherEnginesFrame(session.engine())) {
      thread.leaveSnapshot(session.engine());
    }
    if (loan.isExposed()) {
      thread.markUncacheable(Reasons.UNWRAPPED);
    }
    if (loan.mayHaveReadUnseen()) {
      pinned.onDataSeen();
    }
    skipLookUps();
    boolean isQuery = summary.kind() == Kind.QUERY;
    if (summary.readsRows()
        && (summary.has(Effect.BEGINS_TRANSACTION) || summary.has(Effect.ENDS_TRANSACTION))) {
      // Part of it may commit, so it is never run twice.
      return routeUnfollowed(SESSION_STATE, plain);
    }
    if (setsDeclaredSetting(thread, sql)) {
      session.unpinned().keepTransaction();
      return pinned.runUnreported(backend, false, plain);
    }
    if (!summary.readsRows()) {
      return runSessionStatement(summary, backend, transaction, plain);
    }
    if (backend.hasFailed() && needsNoPinAfterFailure(transaction)) {
      return routeUnfollowed(SESSION_STATE, plain);
    }
    if (transaction.beginStatement(isQuery)) {
      return pinned.runUnreported(backend, true, plain);
    }
    if (!isLeftUnpinned(transaction, summary.kind()) && pinned.canEnter(backend, transaction)) {
      return atPin.run(statement, backend, transaction, plain, twin);
    }

    thread.markUncacheable(transaction.whyNoPins());
    if (transaction.wantsSnapshot()
        && !session.autoCommit()
        && session.readOnly()
        && session.isolation() < Connection.TRANSACTION_REPEATABLE_READ) {
      session.unpinned().beforeReading(backend, thread);
    }
    if (isQuery && statement.delegate().getFetchSize() == 0) {
      session.unpinned().onQuery(sql);
    } else {
      session.unpinned().keepTransaction();
    }
    return pinned.runUnreported(backend, true, plain);
  }

  /** The call to enter a pin would fail, where the statement may roll back or fail otherwise. */
  private boolean needsNoPinAfterFailure(ReadTransaction transaction) throws SQLException {
    transaction.checkAlive();
    return pinned.hasEntered() || !transaction.hasMadeCall();
  }

  /** Reads of the setting are checked against the declared value, so setting it hides nothing. */
  private static boolean setsDeclaredSetting(ThreadState thread, String sql) {
    String setting = thread.hasTenant() ? SqlSummary.customSettingSetBy(sql) : null;
    return setting != null && thread.declared(setting) != null;
  }

  private <T> @Nullable T runSessionStatement(
      SqlSummary summary, Backend backend, ReadTransaction transaction, SqlAction<T> plain)
      throws SQLException {
    ThreadState.current().markUncacheable(SESSION_STATE);
    session.unpinned().keepTransaction();
    boolean isUnpinnable = summary.kind() == Kind.UNPINNABLE;
    // Once a pin is in, the server refuses such a statement as it would after any query.
    if (isUnpinnable && !pinned.hasEntered()) {
      transaction.refused("the transaction has been set up by SQL");
    }
    try {
      return pinned.runUnreported(backend, isUnpinnable, plain);
    } finally {
      if (isUnpinnable && pinned.hasEntered()) {
        transaction.readUntagged();
      }
    }
  }

  /** Call before a statement or fetch. Through an unwrapped object, anything may have run. */
  void skipLookUps() {
    Backend backend = loan.backend();
    if (backend != null && !loan.isExposed()) {
      pinned.skipLookUps(backend);
    }
  }

  /** Takes in what a cursor's latest fetch has read. */
  void fetched(PinnedCursor cursor) throws SQLException {
    Backend backend = loan.backend();
    Report report = backend == null ? null : backend.newReport();
    if (report != null) {
      if (report.isConflict()) {
        cursor.transaction().conflicted(false, null);
      }
      if (report.pin() != cursor.pin()) {
        ThreadState.current().markUncacheable("fetches rows of an earlier snapshot");
      }
      pinned.take(report, cursor.transaction(), ThreadState.current());
    }
  }

  /** Runs something that may read or write in ways that the server does not report on. */
  <T> @Nullable T runUnfollowed(String reason, SqlAction<T> action) throws SQLException {
    session.physical();
    return follow(
        SqlSummary.UNKNOWN,
        () -> session.lending().isInPool() ? action.run() : routeUnfollowed(reason, action));
  }

  private <T> @Nullable T routeUnfollowed(String reason, SqlAction<T> action) throws SQLException {
    ThreadState thread = session.bind();
    ReadTransaction transaction = session.transactionOfSql(thread);
    Backend backend = loan.backend();
    thread.markUncacheable(reason);
    session.unpinned().keepTransaction();
    try {
      if (transaction == null || backend == null) {
        thread.leaveSnapshot(session.engine());
      } else if (session.autoCommit()) {
        thread.mayWriteUnseen(reason);
      } else if (!isLeftUnpinned(transaction, Kind.OTHER)) {
        if (!(backend.hasFailed() && needsNoPinAfterFailure(transaction))
            && pinned.canEnter(backend, transaction)
            && !pinned.isAt(transaction)) {
          pinned.enter(backend, transaction, false);
        }
        transaction.readUntagged();
      }
      return action.run();
    } finally {
      if (backend != null && !backend.isIdle()) {
        pinned.ranUnfollowed(backend, true);
      }
    }
  }
}
