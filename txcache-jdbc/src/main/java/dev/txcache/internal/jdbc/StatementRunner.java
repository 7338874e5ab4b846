package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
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

  private static final int MAX_ATTEMPTS = 4;

  /** A write, or a statement that cannot run in the transaction block that a pin needs. */
  private static final Set<String> NEEDS_OWN_TRANSACTION = Set.of("25006", "25001", "2D000");

  /** A stale server-side statement, which pgjdbc retries only when it is sent alone. */
  private static final Set<String> HEALS_ON_RETRY = Set.of("0A000", "26000");

  private final JdbcSession session;
  private final Loan loan;
  private final PinnedBackend pinned;

  StatementRunner(JdbcSession session) {
    this.session = session;
    this.loan = session.loan();
    this.pinned = session.pinned();
  }

  /** Returns whether a statement that ran now would have to enter a pin first. */
  boolean expectsToEnter() {
    ReadTransaction transaction = session.transactionOfSql(session.bind());
    Backend backend = loan.backend();
    return transaction != null
        && backend != null
        && backend.canJoinStatements()
        && transaction.wantsPin()
        && !transaction.expectsOneStatement()
        && !pinned.isAt(transaction);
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
    ThreadState thread = session.bind();
    ReadTransaction transaction = session.transactionOfSql(thread);
    Backend backend = loan.backend();
    try {
      if (transaction == null || backend == null) {
        thread.leaveSnapshot(session.engine());
        return plain.run();
      }
      if (thread.isInAnotherEnginesFrame(session.engine())) {
        thread.leaveSnapshot(session.engine());
      }
      skipLookUps();
      SqlKind kind = SqlKind.of(sql);
      if (setsDeclaredSetting(thread, sql)) {
        return runUnreported(backend, false, plain);
      }
      if (kind.readsRows() && transaction.beginStatement(kind == SqlKind.QUERY)) {
        return runUnreported(backend, true, plain);
      }
      if (kind.readsRows() && pinned.canEnter(backend, transaction)) {
        return runPinned(statement, backend, transaction, plain, twin);
      }
      return runUnpinned(kind, backend, transaction, plain);
    } catch (SQLException e) {
      throw loan.failed(e);
    } finally {
      loan.observeCommit();
      if (transaction != null && backend != null && backend.isIdle()) {
        session.endTransaction();
      }
    }
  }

  /** Reads of the setting are checked against the declared value, so setting it hides nothing. */
  private static boolean setsDeclaredSetting(ThreadState thread, String sql) {
    String setting = thread.hasTenant() ? SqlKind.customSettingSetBy(sql) : null;
    return setting != null && thread.declared(setting) != null;
  }

  private <T> @Nullable T runUnpinned(
      SqlKind kind, Backend backend, ReadTransaction transaction, SqlAction<T> plain)
      throws SQLException {
    ThreadState thread = ThreadState.current();
    if (kind.readsRows()) {
      thread.spoil(transaction.whyNoPins());
      keepSnapshotWithoutPins(backend, transaction);
    } else {
      thread.spoil(SESSION_STATE);
    }
    if (kind == SqlKind.UNPINNABLE) {
      transaction.refused("the transaction has been set up by SQL");
    }
    try {
      return runUnreported(backend, kind != SqlKind.SESSION, plain);
    } finally {
      if (kind == SqlKind.END) {
        session.endTransaction();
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

  private void keepSnapshotWithoutPins(Backend backend, ReadTransaction transaction)
      throws SQLException {
    if (transaction.wantsSnapshot()
        && !session.autoCommit()
        && session.readOnly()
        && session.isolation() < Connection.TRANSACTION_REPEATABLE_READ
        && backend.isIdle()) {
      backend.beginRepeatableRead();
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
          if (transaction.wantsPin()) {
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
      if (report == null || !report.isConflict() || !transaction.conflicted(repeatable, null)) {
        pinned.take(report, transaction, thread);
        if (!session.autoCommit() && statement.delegate().getFetchSize() > 0) {
          transaction.readUntagged();
          statement.followFetches(transaction);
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
    if (twin != null && twin.canStandIn(statement.delegate(), session.autoCommit())) {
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
      T result = plain.run();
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
      } else if (isFirst && canRepeat && !session.isClosed()) {
        again = HEALS_ON_RETRY.contains(state) || ExtensionErrors.refusal(error) != null;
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
  void fetched(ReadTransaction transaction) throws SQLException {
    Backend backend = loan.backend();
    Report report = backend == null ? null : backend.newReport();
    if (report != null) {
      if (report.isConflict()) {
        transaction.conflicted(false, null);
      }
      pinned.take(report, transaction, ThreadState.current());
    }
  }

  /** Runs something that may read or write in ways that the server does not report on. */
  <T> @Nullable T runUnfollowed(String reason, SqlAction<T> action) throws SQLException {
    session.physical();
    ThreadState thread = session.bind();
    ReadTransaction transaction = session.transactionOfSql(thread);
    Backend backend = loan.backend();
    try {
      thread.spoil(reason);
      if (transaction == null || backend == null) {
        thread.leaveSnapshot(session.engine());
      } else if (session.autoCommit()) {
        thread.mayWriteUnseen(reason);
      } else {
        if (pinned.canEnter(backend, transaction) && !pinned.isAt(transaction)) {
          pinned.enter(backend, transaction, false);
        }
        transaction.readUntagged();
      }
      return action.run();
    } catch (SQLException e) {
      throw loan.failed(e);
    } finally {
      loan.observeCommit();
      if (backend != null && !backend.isIdle()) {
        pinned.ranUnfollowed(backend, true);
      }
    }
  }
}
