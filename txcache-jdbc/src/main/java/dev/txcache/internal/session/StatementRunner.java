package dev.txcache.internal.session;

import static dev.txcache.internal.session.SessionTransaction.withSqlErrors;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.SnapshotLostException;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.result.RawRows;
import dev.txcache.internal.session.SqlSummary.Effect;
import dev.txcache.internal.session.SqlSummary.Kind;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.statement.BoundStatement;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * Decides which snapshot one connection's SQL is owed, and runs it there. {@link #route} has the
 * cases. SQL that belongs in a pin goes on to {@link PinnedExecution}.
 */
final class StatementRunner {
  private final JdbcSession session;
  private final BorrowedConnection borrowed;
  private final SessionTransaction transaction;
  private final SqlEffects effects;

  /** Whether the thread has been told at which pin the running statement has read. */
  private boolean isPlaced;

  StatementRunner(JdbcSession session) {
    this.session = session;
    this.borrowed = session.borrowed;
    this.transaction = session.transaction;
    this.effects = new SqlEffects(session);
  }

  /** Returns what the plain statement returned, or null if it ran after a prefix instead. */
  <T> @Nullable T run(Execution<T> execution) throws SQLException {
    session.checkOpen();
    ThreadState thread = session.bindToThread();
    session.observeHiddenCommit(thread);
    SqlSummary sql = SqlSummary.of(execution.bound().sql());
    if (session.pool.fillsFromPrimary()
        && borrowed.isOnReplica()
        && (sql.kind() != Kind.QUERY
            || SqlSummary.mayCallStatefulFunction(execution.bound().sql()))) {
      borrowed.onStateGained();
    }
    if (session.isInOuterPool()) {
      return runAndFollow(execution.bound(), sql, thread, execution.plain());
    }
    long startNanos = System.nanoTime();
    T result = runAndFollow(execution.bound(), sql, thread, () -> route(execution, sql, thread));
    long tookNanos = System.nanoTime() - startNanos;
    thread.onQuery(tookNanos);
    if (sql.kind() == Kind.QUERY) {
      session.pool.traffic().onQuery(execution, result, tookNanos, thread);
      if (!isPlaced && !borrowed.isInTransaction()) {
        borrowed.onLoneQuery(execution.bound().sql());
      }
    }
    if (borrowed.isInTransaction() && execution.mayUseCursor()) {
      ResultSet rows = execution.statement().rowsOf(result);
      if (rows != null) {
        borrowed.onCursor(rows);
      }
    }
    return result;
  }

  /** Runs something that may read or write in ways that the source does not report on. */
  <T> @Nullable T runUntracked(Explanation why, SqlAction<T> action) throws SQLException {
    session.physical();
    borrowed.onStateGained();
    transaction.onOtherApiUsed();
    ThreadState thread = session.bindToThread();
    return runAndFollow(
        null,
        SqlSummary.UNKNOWN,
        thread,
        session.isInOuterPool() ? action : () -> routeUntracked(why, action, thread));
  }

  /** Runs SQL, and then follows what it has done to the transaction. */
  private <T> @Nullable T runAndFollow(
      @Nullable BoundStatement bound, SqlSummary sql, ThreadState thread, SqlAction<T> action)
      throws SQLException {
    boolean wasOpen = borrowed.isInTransaction();
    boolean succeeded = false;
    isPlaced = false;
    try {
      if (sql.has(Effect.COMMITS)) {
        borrowed.checkNoHiddenError();
      }
      T result = action.run();
      succeeded = true;
      return result;
    } catch (SQLException e) {
      if (borrowed.isBroken()) {
        session.onDeath();
      }
      throw borrowed.onError(e, thread);
    } finally {
      if (!isPlaced) {
        thread.onLiveSql(session.engine());
      }
      if (borrowed.isPostgres() && bound == null) {
        borrowed.source().onUnseenSql();
      } else if (borrowed.isPostgres() && bound != null) {
        borrowed.source().onSql(bound, sql, succeeded);
      }
      effects.follow(sql, wasOpen, succeeded, thread);
    }
  }

  private <T> @Nullable T route(Execution<T> execution, SqlSummary sql, ThreadState thread)
      throws SQLException {
    ReadTransaction readTransaction = joinReadTransaction(thread);
    if (thread.isInFrameOf(session.engine())
        && borrowed.isPostgres()
        && (readTransaction == null || !readTransaction.wantsSnapshot())) {
      return runLive(execution, sql, thread);
    }
    if (readTransaction == null || thread.isInAnotherEnginesFrame(session.engine())) {
      withSqlErrors(() -> thread.onSqlOutsideSnapshot(session.engine()));
    }
    if (readTransaction == null) {
      if (sql.kind() != Kind.SESSION) {
        transaction.onUnreportedRead();
      }
      return execution.plain().run();
    }
    if (borrowed.isUnwrapped()) {
      thread.markUncacheable(Reason.UNWRAPPED);
    }
    transaction.followUnseenReads(thread);
    borrowed.beforeStatement();
    if (sql.readsRows()
        && (sql.has(Effect.BEGINS_TRANSACTION) || sql.has(Effect.ENDS_TRANSACTION))) {
      // Part of it may commit, so it is never run twice.
      return routeUntracked(Reason.SESSION_STATE, execution.plain(), thread);
    }
    if (setsDeclaredSetting(thread, execution.bound().sql())) {
      transaction.onStateGained();
      return transaction.runIgnoringReport(false, execution.plain());
    }
    if (!sql.readsRows()) {
      return runSessionStatement(execution.plain(), sql, readTransaction, thread);
    }
    if (needsNoPinAfterFailure(readTransaction)) {
      return routeUntracked(Reason.SESSION_STATE, execution.plain(), thread);
    }
    if (!readTransaction.beginStatement(thread, sql.kind() == Kind.QUERY)) {
      return readTransaction.hasBetOnLoad()
          ? runOnBet(execution, readTransaction, thread)
          : transaction.runIgnoringReport(true, execution.plain());
    }
    // The usual case: a query of a cacheable call, or of a read-only transaction that has made one.
    if (preparePin(readTransaction, sql.kind(), thread)) {
      isPlaced = true;
      return new PinnedExecution<>(session, execution, readTransaction, thread)
          .run(sql.kind() == Kind.QUERY);
    }
    return runWithoutPins(execution, sql, readTransaction, thread);
  }

  /** Returns whether the next SQL is owed no snapshot but PostgreSQL's own. */
  boolean runsLive(ThreadState thread) {
    ReadTransaction readTransaction =
        session.inTransaction()
            ? transaction.join(thread)
            : thread.enclosingTransaction(session.engine());
    return readTransaction == null || !readTransaction.wantsSnapshot();
  }

  /** Runs a cacheable call's SQL as it is, outside any pin, and records what it has read. */
  private <T> @Nullable T runLive(Execution<T> execution, SqlSummary sql, ThreadState thread)
      throws SQLException {
    withSqlErrors(thread::beforeLiveSql);
    if (sql.kind() != Kind.SESSION) {
      transaction.onUnreportedRead();
    }
    if (setsDeclaredSetting(thread, execution.bound().sql())) {
      return execution.plain().run();
    }
    if (sql.kind() != Kind.QUERY) {
      thread.markUncacheable(sql.readsRows() ? Reason.WRITES : Reason.SESSION_STATE);
    } else if (borrowed.isUnwrapped()) {
      thread.markUncacheable(Reason.UNWRAPPED);
    }
    T result = readLive(execution, sql.kind() == Kind.QUERY, thread);
    // The extension reports only on a live query's first fetch.
    if (execution.mayUseCursor() && thread.needsTags(session.engine())) {
      ResultSet rows = execution.statement().rowsOf(result);
      if (rows != null && !RawRows.isWhole(rows)) {
        thread.markUncacheable(Reason.MANY_ROWS);
      }
    }
    return result;
  }

  private <T> @Nullable T runOnBet(
      Execution<T> execution, ReadTransaction readTransaction, ThreadState thread)
      throws SQLException {
    if (borrowed.source().can(SourceConnection.Capability.PREFER_LIVE_QUERIES)) {
      readTransaction.onLiveQueryPreferred();
    }
    transaction.onUnreportedRead();
    try {
      return readLive(execution, true, thread);
    } finally {
      readTransaction.onStatementEnd();
    }
  }

  private <T> @Nullable T readLive(Execution<T> execution, boolean isOneQuery, ThreadState thread)
      throws SQLException {
    // One that is left from an earlier query must not pass for this one's.
    borrowed.source().takeLiveReport();
    T result =
        isOneQuery && thread.needsTags(session.engine())
            ? borrowed
                .source()
                .runLive(
                    execution.bound(),
                    execution.joinableOn(borrowed.postgres()),
                    () -> {
                      execution.statement().closeResults();
                      return execution.plain().run();
                    })
            : execution.plain().run();
    SourceConnection.Report report = borrowed.source().takeLiveReport();
    if (report == null) {
      thread.markUncacheable(whyNoReport());
      return result;
    }
    if (report.reads() instanceof ReadSet.Tagged tagged && transaction.hasWritten(tagged.tags())) {
      thread.markUncacheable(Reason.OWN_WRITES);
    }
    thread.onLiveRead(session.engine(), report);
    isPlaced = true;
    return result;
  }

  private Explanation whyNoReport() {
    if (borrowed.isOnReplica()) {
      return session.whyNoScope();
    }
    return session.isolation.level() > Connection.TRANSACTION_READ_COMMITTED
        ? Reason.READ_WRITE
        : Reason.UNTRACKED_SQL;
  }

  /** Returns the read transaction that the next SQL belongs to, if it belongs to any. */
  private @Nullable ReadTransaction joinReadTransaction(ThreadState thread) {
    ReadTransaction readTransaction =
        session.inTransaction()
            ? transaction.join(thread)
            : thread.enclosingTransaction(session.engine());
    return borrowed.isPostgres() ? readTransaction : null;
  }

  /** Returns whether the next SQL runs in a pin. */
  private boolean preparePin(ReadTransaction readTransaction, Kind kind, ThreadState thread)
      throws SQLException {
    return !skipOptionalPin(readTransaction, kind, thread)
        && transaction.prepareForPin(readTransaction, thread);
  }

  /** An optional pin is entered only where PostgreSQL itself would take the snapshot. */
  private boolean skipOptionalPin(ReadTransaction readTransaction, Kind kind, ThreadState thread) {
    if (transaction.state().isPinned() || readTransaction.hasMadeCall()) {
      return false;
    }
    return session.askIsolation(thread) == Connection.TRANSACTION_REPEATABLE_READ
        && !(kind == Kind.QUERY
            && transaction.state() == SnapshotState.NONE
            && session.pool.isCacheInUse());
  }

  /** In a failed transaction entering a pin would fail, where the statement may roll back. */
  private boolean needsNoPinAfterFailure(ReadTransaction readTransaction) throws SQLException {
    if (!borrowed.postgres().hasFailed()) {
      return false;
    }
    withSqlErrors(readTransaction::checkNotFailed);
    return transaction.state().isPinned() || !readTransaction.hasMadeCall();
  }

  /** Reads of the setting are checked against the declared value, so setting it hides nothing. */
  private static boolean setsDeclaredSetting(ThreadState thread, String sql) {
    String setting = thread.hasTenant() ? SqlSummary.customSettingSetBy(sql) : null;
    return setting != null && thread.declaredValueOf(setting) != null;
  }

  private <T> @Nullable T runSessionStatement(
      SqlAction<T> plain, SqlSummary sql, ReadTransaction readTransaction, ThreadState thread)
      throws SQLException {
    thread.markUncacheable(Reason.SESSION_STATE);
    transaction.onStateGained();
    if (sql.has(Effect.HOLDS_STATE) || sql.has(Effect.SETS_SAVEPOINT)) {
      transaction.beforeHoldingState(thread);
    }
    if (sql.has(Effect.CHANGES_ROLE)) {
      transaction.beforeRoleChange(thread);
    }
    boolean isUnpinnable = sql.kind() == Kind.UNPINNABLE;
    // Once a pin is in, the server refuses such a statement as it would after any query.
    if (isUnpinnable && !transaction.state().isPinned()) {
      withSqlErrors(
          () ->
              readTransaction.onPinRefused(
                  Reason.NO_SNAPSHOT.with("the transaction has been set up by SQL")));
    }
    try {
      return transaction.runIgnoringReport(isUnpinnable, plain);
    } finally {
      if (isUnpinnable && transaction.state().isPinned()) {
        readTransaction.onUntaggedRead();
      }
    }
  }

  private <T> @Nullable T runWithoutPins(
      Execution<T> execution, SqlSummary sql, ReadTransaction readTransaction, ThreadState thread)
      throws SQLException {
    thread.markUncacheable(readTransaction.whyNoPins());
    if (readTransaction.wantsSnapshot()) {
      transaction.upgradeIsolation(thread);
    }
    if (transaction.state() == SnapshotState.UPGRADED
        && (sql.kind() != Kind.QUERY
            || execution.statement().delegate().getFetchSize() != 0
            || SqlSummary.mayCallStatefulFunction(execution.bound().sql()))) {
      transaction.onStateGained();
    }
    return transaction.runIgnoringReport(true, execution.plain());
  }

  /** Such SQL still runs in the transaction's pin, though nothing that it has read is cached. */
  private <T> @Nullable T routeUntracked(Explanation why, SqlAction<T> action, ThreadState thread)
      throws SQLException {
    ReadTransaction readTransaction = joinReadTransaction(thread);
    thread.markUncacheable(why);
    transaction.onStateGained();
    try {
      if (readTransaction == null) {
        withSqlErrors(() -> thread.onSqlOutsideSnapshot(session.engine()));
      } else if (session.autoCommit()) {
        withSqlErrors(() -> thread.onPossibleWrite(why));
      } else if (!skipOptionalPin(readTransaction, Kind.OTHER, thread)) {
        boolean isInPin =
            !needsNoPinAfterFailure(readTransaction)
                && transaction.prepareForPin(readTransaction, thread);
        if (isInPin && !transaction.isInPinOf(readTransaction)) {
          transaction.enterPin(readTransaction, null);
        }
        readTransaction.onUntaggedRead();
        if (isInPin && readTransaction.usesPins()) {
          return runCheckingReach(new ReadSet.Uncacheable(why), action, readTransaction, thread);
        }
      }
      return action.run();
    } finally {
      if (borrowed.isInTransaction()) {
        transaction.onUntrackedSql(true);
      }
    }
  }

  private <T> @Nullable T runCheckingReach(
      ReadSet reads, SqlAction<T> action, ReadTransaction readTransaction, ThreadState thread)
      throws SQLException {
    withSqlErrors(() -> transaction.checkReach(reads, readTransaction, thread));
    T result = action.run();
    try {
      transaction.checkReach(reads, readTransaction, thread);
    } catch (SnapshotLostException e) {
      // The result may be a COPY under way, which only the caller can end. Its next SQL will fail.
    }
    return result;
  }
}
