package dev.txcache.internal.session;

import static dev.txcache.internal.session.SessionTransaction.withSqlErrors;
import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Runs one statement at its transaction's pin, and records what it has read. Where the pin was why
 * it failed, it runs again: at a later pin after DDL, or outside any pin if it writes.
 */
final class PinnedExecution<T> {
  private static final int MAX_ATTEMPTS = 4;
  private static final String READ_ONLY = "25006";

  /** A write, or a statement that cannot run in the transaction block that a pin needs. */
  private static final Set<String> NEEDS_OWN_TRANSACTION = Set.of(READ_ONLY, "25001", "2D000");

  /** The class of errors that come before a statement runs. */
  private static final String SYNTAX_OR_ACCESS = "42";

  private final JdbcSession session;
  private final SessionTransaction transaction;
  private final PostgresConnection postgres;
  private final SourceLink source;
  private final Execution<T> execution;
  private final ReadTransaction readTransaction;
  private final ThreadState thread;
  private int attempt;

  /** Whether this attempt begins the server's transaction, so that a rollback undoes no more. */
  private boolean canUndo;

  private boolean canRepeat;

  /** Whether this attempt {@linkplain #canRunAlone runs alone}. */
  private boolean isAlone;

  PinnedExecution(
      JdbcSession session,
      Execution<T> execution,
      ReadTransaction readTransaction,
      ThreadState thread) {
    this.session = session;
    this.transaction = session.transaction;
    this.postgres = session.borrowed.postgres();
    this.source = session.borrowed.source();
    this.execution = execution;
    this.readTransaction = readTransaction;
    this.thread = thread;
  }

  /** Returns what the plain statement returned, or null if it ran after a prefix instead. */
  @Nullable T run(boolean isOneQuery) throws SQLException {
    transaction.beforePinnedStatement(thread);
    while (true) {
      attempt++;
      canUndo = postgres.isIdle();
      canRepeat = attempt < MAX_ATTEMPTS && execution.bound().isRepeatable();
      isAlone = isOneQuery && canRunAlone();
      T result;
      try {
        result = enterAndRun(isOneQuery);
      } catch (SQLException e) {
        if (showsReadWriteTransaction(e)) {
          transaction.leaveCall(thread);
          return runAsWrite();
        } else if (!recover(e)) {
          throw e;
        } else if (transaction.isPinOptional(readTransaction)) {
          execution.statement().closeResults();
          return transaction.runIgnoringReport(true, execution.plain());
        } else if (readTransaction.usesPins()) {
          continue;
        }
        return runAsWrite();
      }
      if (!readTransaction.usesPins()) {
        thread.markUncacheable(readTransaction.whyNoPins());
        return result;
      }
      SourceConnection.Report report = source.takeReport();
      boolean isInert =
          isOneQuery
              && isMissOfReadOnlyTransaction()
              && session.pool.inertQueries.learn(execution.bound().sql(), report);
      if (isAlone && !isInert) {
        // What it has left in its transaction is gone, so it runs again in one that lasts.
        transaction.onServerIdle();
        continue;
      }
      // A function has caught the error with which the pin refused its write.
      if (isFor(report, Reason.WRITES)
          && mayWrite()
          && readTransaction.onWriteAttempt(canUndo && canRepeat)) {
        postgres.rollBack();
        transaction.onServerIdle();
        return runAsWrite();
      }
      if (accept(report)) {
        return result;
      } else if (postgres.isIdle()) {
        transaction.onServerIdle();
      }
    }
  }

  private @Nullable T enterAndRun(boolean isOneQuery) throws SQLException {
    execution.statement().closeResults();
    source.expect(execution.bound());
    if (isAlone) {
      return runAlone();
    } else if (!transaction.isInPinOf(readTransaction)) {
      transaction.enterPin(readTransaction, isOneQuery && canShareRoundTrip() ? execution : null);
      if (execution.statement().prefixed() != null) {
        return null;
      } else if (!readTransaction.usesPins()) {
        return runRefused();
      }
    }
    SourceLink.Joinable joined = isOneQuery ? execution.joinableOn(postgres) : null;
    if (!session.autoCommit()) {
      return source.runInPin(execution.bound(), joined, execution.plain());
    }
    return runAndCommit(() -> source.runInPin(execution.bound(), joined, healing()));
  }

  private boolean isMissOfReadOnlyTransaction() {
    return session.readOnly() && !session.autoCommit() && thread.isFrameStorable();
  }

  /**
   * A hit opens no transaction on the server, and the miss in its place need not either. That saves
   * the round trip of the commit, while the lease keeps the pin for whatever follows.
   */
  private boolean canRunAlone() throws SQLException {
    return isMissOfReadOnlyTransaction()
        && canRepeat
        && source.can(SourceConnection.Capability.ENTER_AT_ANY_TIME)
        && canShareRoundTrip()
        && !execution.mayUseCursor()
        && !execution.bound().hasUntypedParameter()
        && !session.borrowed.isUnwrapped()
        && session.pool.inertQueries.contains(execution.bound().sql())
        && transaction.allowsLoneQuery(readTransaction);
  }

  private @Nullable T runAlone() throws SQLException {
    postgres.withoutBegin(
        () -> {
          transaction.enterPin(readTransaction, execution);
          return true;
        });
    if (readTransaction.usesPins()) {
      return null;
    }
    // With no pin, only an open transaction can keep a snapshot.
    execution.statement().closeResults();
    transaction.onServerIdle();
    return runRefused();
  }

  private SqlAction<T> healing() {
    return () -> postgres.healingStaleStatement(() -> requireNonNull(execution.plain().run()));
  }

  private @Nullable T runRefused() throws SQLException {
    if (session.autoCommit()) {
      return runAndCommit(healing());
    }
    transaction.upgradeIsolation(thread);
    transaction.onStateGained();
    return execution.plain().run();
  }

  /** In autocommit mode pgjdbc would have fetched all rows, and a cursor would not survive. */
  private @Nullable T runAndCommit(SqlAction<T> action) throws SQLException {
    Statement delegate = execution.statement().delegate();
    int fetchSize = delegate.getFetchSize();
    delegate.setFetchSize(0);
    try {
      T result = action.run();
      postgres.commit();
      return result;
    } finally {
      delegate.setFetchSize(fetchSize);
    }
  }

  /**
   * Only a transaction's first statement can be tried again, should the joined one be stale. And
   * one that fails does not say which pin it entered, which matters if the transaction goes on.
   */
  private boolean canShareRoundTrip() {
    return attempt == 1
        && canUndo
        && execution.canTakePrefix()
        && source.can(SourceConnection.Capability.ENTER_WITH_STATEMENT)
        && !(postgres.survivesErrors() && transaction.isPinOptional(readTransaction));
  }

  /** Records what the statement has read. Returns false if it must run again instead. */
  private boolean accept(SourceConnection.@Nullable Report report) throws SQLException {
    if (isFor(report, Reason.TYPE_LOOKUP)
        && attempt == 1
        && canRepeat
        && thread.isInFrame()
        && execution.statement().mayHaveLookedUpTypes()) {
      // pgjdbc knows the types now, so the next run's report will be the statement's own.
      return false;
    }
    if (isFor(report, Reason.DDL)) {
      withSqlErrors(() -> readTransaction.onDdlConflict(canRepeat, null));
      if (readTransaction.hasMadeCall()) {
        return false;
      }
    }
    ReadSet reads = report == null ? new ReadSet.Uncacheable(Reason.UNTRACKED_SQL) : report.reads();
    withSqlErrors(() -> transaction.checkReach(reads, readTransaction, thread));
    transaction.recordReads(report, readTransaction, thread);
    if (source.can(SourceConnection.Capability.PREFER_LIVE_QUERIES)) {
      readTransaction.onLiveQueryPreferred();
    }
    if (!session.autoCommit() && execution.statement().delegate().getFetchSize() > 0) {
      execution.statement().onCursorOpened(new Cursor(session, readTransaction));
    }
    return true;
  }

  private static boolean isFor(SourceConnection.@Nullable Report report, Reason reason) {
    return report != null && report.reads().isUncacheableFor(reason);
  }

  /** Returns whether a write would have been allowed but for the pin. */
  private boolean mayWrite() {
    return !session.readOnly() || session.autoCommit();
  }

  /**
   * A pool that lends with autocommit off hides that a call has begun a read/write transaction,
   * until the first statement tries to write.
   */
  private boolean showsReadWriteTransaction(SQLException error) {
    return canUndo
        && canRepeat
        && READ_ONLY.equals(error.getSQLState())
        && !readTransaction.isImplicit()
        && !session.readOnly()
        && !session.autoCommit();
  }

  private @Nullable T runAsWrite() throws SQLException {
    withSqlErrors(() -> thread.onPossibleWrite(Reason.WRITES));
    execution.statement().closeResults();
    return execution.plain().run();
  }

  /** Tidies up after a failed attempt, and returns whether to make another. */
  private boolean recover(SQLException error) throws SQLException {
    String state = String.valueOf(error.getSQLState());
    boolean canRetry = canUndo && canRepeat;
    boolean retries = false;
    try {
      if (isFor(source.takeReport(), Reason.DDL)) {
        withSqlErrors(() -> readTransaction.onDdlConflict(canRetry, error));
        retries = readTransaction.hasMadeCall();
      } else if (NEEDS_OWN_TRANSACTION.contains(state)) {
        retries = mayWrite() && readTransaction.onWriteAttempt(canRetry);
      }
      if (!retries && attempt == 1 && canRetry && !session.isClosed()) {
        retries =
            PostgresConnection.isOfStaleStatement(error)
                || source.isRefusal(error)
                || (state.startsWith(SYNTAX_OR_ACCESS)
                    && transaction.isPinOptional(readTransaction));
      }
    } finally {
      transaction.doubtPin();
      if (!retries) {
        readTransaction.onUntaggedRead();
      }
      if (canUndo && (retries || session.autoCommit())) {
        undo(error);
      } else if (isAlone) {
        postgres.beginAndFail();
      }
    }
    return retries;
  }

  private void undo(SQLException error) {
    transaction.onServerIdle();
    try {
      postgres.rollBack();
    } catch (SQLException e) {
      error.addSuppressed(e);
    }
  }
}
