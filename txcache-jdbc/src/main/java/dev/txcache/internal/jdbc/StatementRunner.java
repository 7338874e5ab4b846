package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.jdbc.SqlSummary.Effect;
import dev.txcache.internal.jdbc.SqlSummary.Kind;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.ExtensionErrors;
import dev.txcache.internal.postgres.Report;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs one connection's SQL in the snapshot that it is owed, and hands on what it read. */
final class StatementRunner {
  static final String SESSION_STATE = "sets or shows the state of its session";
  static final String UNWRAPPED = "uses a connection that has been unwrapped";

  private static final int MAX_ATTEMPTS = 4;

  /** A write, or a statement that cannot run in the transaction block that a pin needs. */
  private static final Set<String> NEEDS_OWN_TRANSACTION = Set.of("25006", "25001", "2D000");

  /**
   * A stale server-side statement, which pgjdbc retries only when it is sent alone; or a missing
   * parameter, whose number in the error would count ours.
   */
  private static final Set<String> RETRIED_ALONE = Set.of("0A000", "26000", "22023");

  /** The class of errors that come before a statement runs. */
  private static final String SYNTAX_OR_ACCESS = "42";

  private final JdbcSession session;
  private final Loan loan;
  private final PinnedBackend pinned;

  StatementRunner(JdbcSession session) {
    this.session = session;
    this.loan = session.loan();
    this.pinned = session.pinned();
  }

  /** Returns whether a query that ran now would begin a transaction by entering a pin. */
  boolean expectsToEnter() {
    Backend backend = loan.backend();
    if (backend == null || session.isInPool()) {
      return false;
    }
    ReadTransaction transaction = session.transactionOfSql(session.bind());
    return transaction != null
        && backend.isIdle()
        && backend.canJoinStatements()
        && !isLeftUnpinned(transaction, Kind.QUERY)
        // A twin that fails does not say which pin it has entered.
        && !(backend.survivesErrors() && isPinOptional(transaction))
        && transaction.wantsPin()
        && !transaction.expectsOneStatement();
  }

  /**
   * Returns whether the transaction has a snapshot of its own and has made no cacheable call. A pin
   * then only serves the calls that may follow.
   */
  private boolean isPinOptional(ReadTransaction transaction) {
    return !transaction.hasMadeCall()
        && session.isolation() == Connection.TRANSACTION_REPEATABLE_READ;
  }

  /** An optional pin is entered only where PostgreSQL itself would take the snapshot. */
  private boolean isLeftUnpinned(ReadTransaction transaction, Kind kind) {
    return !pinned.hasEntered()
        && isPinOptional(transaction)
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
      throw loan.failed(e);
    } finally {
      session.afterSql(summary, wasOpen, succeeded);
    }
  }

  private <T> @Nullable T route(
      TrackedStatement<?> statement,
      String sql,
      SqlSummary summary,
      SqlAction<T> plain,
      @Nullable Twin twin)
      throws SQLException {
    if (session.isInPool()) {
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
      thread.spoil(UNWRAPPED);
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
      return runUnreported(backend, false, plain);
    }
    if (!summary.readsRows()) {
      return runSessionStatement(summary, backend, transaction, plain);
    }
    if (backend.hasFailed() && needsNoPinAfterFailure(transaction)) {
      return routeUnfollowed(SESSION_STATE, plain);
    }
    if (transaction.beginStatement(isQuery)) {
      return runUnreported(backend, true, plain);
    }
    if (!isLeftUnpinned(transaction, summary.kind()) && pinned.canEnter(backend, transaction)) {
      return runPinned(statement, backend, transaction, plain, twin);
    }

    thread.spoil(transaction.whyNoPins());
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
    return runUnreported(backend, true, plain);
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
    ThreadState.current().spoil(SESSION_STATE);
    session.unpinned().keepTransaction();
    boolean isUnpinnable = summary.kind() == Kind.UNPINNABLE;
    // Once a pin is in, the server refuses such a statement as it would after any query.
    if (isUnpinnable && !pinned.hasEntered()) {
      transaction.refused("the transaction has been set up by SQL");
    }
    try {
      return runUnreported(backend, isUnpinnable, plain);
    } finally {
      if (isUnpinnable && pinned.hasEntered()) {
        transaction.readUntagged();
      }
    }
  }

  private <T> @Nullable T runUnreported(Backend backend, boolean seesData, SqlAction<T> plain)
      throws SQLException {
    try {
      return plain.run();
    } finally {
      pinned.ranUnfollowed(backend, seesData);
    }
  }

  private <T> @Nullable T runPinned(
      TrackedStatement<?> statement,
      Backend backend,
      ReadTransaction transaction,
      SqlAction<T> plain,
      @Nullable Twin twin)
      throws SQLException {
    ThreadState thread = ThreadState.current();
    for (int attempt = 1; ; attempt++) {
      boolean canUndo = backend.isIdle();
      boolean repeatable = attempt < MAX_ATTEMPTS && statement.isRepeatable();
      T result;
      try {
        result = attempt(statement, backend, transaction, plain, attempt == 1 ? twin : null);
      } catch (SQLException e) {
        if (recover(e, backend, transaction, canUndo, canUndo && repeatable, attempt == 1)) {
          if (isPinOptional(transaction)) {
            statement.closeResults();
            return runUnreported(backend, true, plain);
          } else if (transaction.wantsPin()) {
            continue;
          }
          return runWithoutPin(statement, plain);
        }
        throw e;
      }

      if (!transaction.wantsPin()) {
        thread.spoil(transaction.whyNoPins());
        return result;
      }
      Report report = backend.newReport();
      if (report != null
          && report.isRefusedWrite()
          && mayWrite()
          && transaction.triedToWrite(canUndo && repeatable)) {
        backend.rollBack();
        pinned.forget();
        return runWithoutPin(statement, plain);
      }
      if (report != null
          && attempt == 1
          && repeatable
          && thread.isInFrame()
          && pinned.mayBeOfLookUp(report)
          && statement.mayHaveLookedUpTypes()) {
        // pgjdbc knows the types now, so the next run's report will be the last.
        pinned.skipTo(report);
      } else if (report == null
          || !report.isConflict()
          || !transaction.conflicted(repeatable, null)) {
        pinned.take(report, transaction, thread);
        if (!session.autoCommit() && statement.delegate().getFetchSize() > 0) {
          statement.followFetches(new PinnedCursor(transaction, pinned.pin()));
        }
        return result;
      }
      if (backend.isIdle()) {
        pinned.forget();
      }
    }
  }

  /** Returns whether a write would have been allowed but for the pin. */
  private boolean mayWrite() {
    return !session.readOnly() || session.autoCommit();
  }

  private <T> @Nullable T runWithoutPin(TrackedStatement<?> statement, SqlAction<T> plain)
      throws SQLException {
    ThreadState.current().mayWriteUnseen(Reasons.WRITES);
    statement.closeResults();
    return plain.run();
  }

  private <T> @Nullable T attempt(
      TrackedStatement<?> statement,
      Backend backend,
      ReadTransaction transaction,
      SqlAction<T> plain,
      @Nullable Twin twin)
      throws SQLException {
    statement.closeResults();
    if (pinned.isAt(transaction)) {
      return plain.run();
    }
    // Only a transaction's first statement can be tried again, should the twin be stale.
    if (twin != null
        && backend.isIdle()
        && twin.canStandIn(statement.delegate(), session.autoCommit())) {
      statement.runBy(twin);
      pinned.enter(backend, transaction, call -> twin.run(statement.delegate(), call));
      return null;
    }
    pinned.enter(backend, transaction, session.autoCommit());
    if (!session.autoCommit()) {
      return plain.run();
    }

    // In autocommit mode pgjdbc would have fetched all rows, and a cursor would not survive.
    int fetchSize = statement.delegate().getFetchSize();
    statement.delegate().setFetchSize(0);
    try {
      T result = backend.healingStaleStatement(plain::run);
      backend.commit();
      return result;
    } finally {
      statement.delegate().setFetchSize(fetchSize);
    }
  }

  /** Tidies up after a failed attempt, and returns whether to make another. */
  private boolean recover(
      SQLException error,
      Backend backend,
      ReadTransaction transaction,
      boolean canUndo,
      boolean canRepeat,
      boolean isFirst)
      throws SQLException {
    String state = String.valueOf(error.getSQLState());
    Report report = backend.newReport();
    boolean again = false;
    try {
      if (report != null && report.isConflict()) {
        again = transaction.conflicted(canRepeat, error);
      } else if (NEEDS_OWN_TRANSACTION.contains(state)) {
        again = mayWrite() && transaction.triedToWrite(canRepeat);
      }
      if (!again && isFirst && canRepeat && !session.isClosed()) {
        again =
            RETRIED_ALONE.contains(state)
                || ExtensionErrors.refusal(error) != null
                || (state.startsWith(SYNTAX_OR_ACCESS) && isPinOptional(transaction));
      }
    } finally {
      pinned.doubt();
      if (!again) {
        transaction.readUntagged();
      }
      if (canUndo && (again || session.autoCommit())) {
        undo(backend, error);
      }
    }
    return again;
  }

  private void undo(Backend backend, SQLException error) {
    pinned.forget();
    try {
      backend.rollBack();
    } catch (SQLException e) {
      error.addSuppressed(e);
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
        ThreadState.current().spoil("fetches rows of an earlier snapshot");
      }
      pinned.take(report, cursor.transaction(), ThreadState.current());
    }
  }

  /** Runs something that may read or write in ways that the server does not report on. */
  <T> @Nullable T runUnfollowed(String reason, SqlAction<T> action) throws SQLException {
    session.physical();
    return follow(
        SqlSummary.UNKNOWN,
        () -> session.isInPool() ? action.run() : routeUnfollowed(reason, action));
  }

  private <T> @Nullable T routeUnfollowed(String reason, SqlAction<T> action) throws SQLException {
    ThreadState thread = session.bind();
    ReadTransaction transaction = session.transactionOfSql(thread);
    Backend backend = loan.backend();
    thread.spoil(reason);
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
