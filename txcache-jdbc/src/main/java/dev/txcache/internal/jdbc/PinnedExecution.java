package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.ExtensionErrors;
import dev.txcache.internal.postgres.Report;
import java.sql.SQLException;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Runs a statement at its transaction's pin, and again where the pin was why it failed. */
final class PinnedExecution {
  private static final int MAX_ATTEMPTS = 4;

  private static final String READ_ONLY = "25006";

  /** A write, or a statement that cannot run in the transaction block that a pin needs. */
  private static final Set<String> NEEDS_OWN_TRANSACTION = Set.of(READ_ONLY, "25001", "2D000");

  /**
   * A stale server-side statement, which pgjdbc retries only when it is sent alone; or a missing
   * parameter, whose number in the error would count ours.
   */
  private static final Set<String> RETRIED_ALONE = Set.of("0A000", "26000", "22023");

  /** The class of errors that come before a statement runs. */
  private static final String SYNTAX_OR_ACCESS = "42";

  private final JdbcSession session;
  private final PinnedBackend pinned;

  PinnedExecution(JdbcSession session) {
    this.session = session;
    this.pinned = session.pinned();
  }

  /** Returns what the plain statement returned, or null if the twin ran instead. */
  <T> @Nullable T run(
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
        if (canUndo && repeatable && leavesCallToWrite(e, transaction)) {
          return runWithoutPin(statement, plain);
        }
        if (recover(e, backend, transaction, canUndo, canUndo && repeatable, attempt == 1)) {
          if (session.isPinOptional(transaction)) {
            statement.closeResults();
            return pinned.runUnreported(backend, true, plain);
          } else if (transaction.wantsPin()) {
            continue;
          }
          return runWithoutPin(statement, plain);
        }
        throw e;
      }

      if (!transaction.wantsPin()) {
        thread.markUncacheable(transaction.whyNoPins());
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

  /**
   * A pool that lends with autocommit off hides that a call has begun a read/write transaction. If
   * the first statement shows it, the connection leaves the caller's read-only one.
   */
  private boolean leavesCallToWrite(SQLException error, ReadTransaction transaction) {
    if (transaction.isOwn()
        || !READ_ONLY.equals(error.getSQLState())
        || session.readOnly()
        || session.autoCommit()) {
      return false;
    }
    session.leaveCall();
    return true;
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
      T result = backend.healingStaleStatement(() -> requireNonNull(plain.run()));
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
                || (state.startsWith(SYNTAX_OR_ACCESS) && session.isPinOptional(transaction));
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
}
