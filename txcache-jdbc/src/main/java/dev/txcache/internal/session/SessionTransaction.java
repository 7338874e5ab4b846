package dev.txcache.internal.session;

import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.SnapshotLostException;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import org.jspecify.annotations.Nullable;

/**
 * The one owner of a connection's transaction. It ties the server's transaction, whose {@link
 * SnapshotState} it keeps, to the {@link ReadTransaction} that chooses the snapshot. Others tell it
 * what has happened, and only it changes the state. Not thread-safe.
 */
final class SessionTransaction {
  /** A step that may find the snapshot lost. */
  interface Step {
    void run() throws SQLException, SnapshotLostException;
  }

  private static final long NOT_BEGUN = Long.MIN_VALUE;

  /** Past this many, entering the pin for each query costs more than one commit would. */
  private static final int MAX_LONE_QUERIES = 3;

  private final JdbcSession session;
  private final BorrowedConnection borrowed;
  private final Isolation isolation;
  private SnapshotState state = SnapshotState.NONE;

  /** The pin that the server is in. Null if there is none, or if a failure has left it in doubt. */
  private SourceConnection.@Nullable Entered pin;

  /** The scope as of the last report, or zero if SQL may have changed it since. */
  private long scope;

  private long commitsAtUpgrade;
  private int pinnedStatements;

  /** The function that has run the first of those, if any has. */
  private @Nullable CachedFunction firstFunction;

  /** When a cacheable call first asked, or {@link #NOT_BEGUN}. */
  private long beganAtNanos = NOT_BEGUN;

  /** Whether it may have written in a way that the source has not announced. */
  private boolean hasUsedOtherApi;

  /** Null in autocommit mode and in a read/write transaction, and until first needed. */
  private @Nullable ReadTransaction readTransaction;

  /** False if that belongs to a cacheable call, which this connection has only joined. */
  private boolean ownsReadTransaction;

  /**
   * Where a pool lends with autocommit off, a connection that is opened inside a cacheable call is
   * taken for part of that call's transaction, not for a read/write transaction.
   */
  private @Nullable ReadTransaction openedIn;

  SessionTransaction(JdbcSession session) {
    this.session = session;
    this.borrowed = session.borrowed;
    this.isolation = session.isolation;
  }

  /** Runs a step, and reports a lost snapshot as JDBC callers expect it. */
  static void withSqlErrors(Step step) throws SQLException {
    try {
      step.run();
    } catch (SnapshotLostException e) {
      throw new SQLTransactionRollbackException(
          e.getMessage(), e.isOfWrite() ? "25006" : "40001", e.getCause());
    }
  }

  // Which read transaction it belongs to.

  void onOpenedIn(@Nullable ReadTransaction call) {
    openedIn = call;
  }

  /** Returns the read transaction of a connection with autocommit off, beginning it if need be. */
  @Nullable ReadTransaction join(ThreadState thread) {
    if (openedIn != null && (openedIn.hasEnded() || !openedIn.usesPins())) {
      leaveCall(thread);
    }
    if (readTransaction != null
        || session.autoCommit()
        || !(session.readOnly() || openedIn != null)) {
      return readTransaction;
    }
    int level = session.askIsolation(thread);
    if (level != Connection.TRANSACTION_SERIALIZABLE) {
      boolean isRepeatableRead = level == Connection.TRANSACTION_REPEATABLE_READ;
      readTransaction = thread.enclosingTransaction(session.engine());
      ownsReadTransaction = readTransaction == null;
      if (readTransaction == null) {
        readTransaction = session.engine().begin(thread, isRepeatableRead);
      } else if (session.readOnly()) {
        readTransaction.onJoined(isRepeatableRead);
      }
    }
    return readTransaction;
  }

  /** Parts the connection from the call that opened it, so that it can be used to write. */
  void leaveCall(ThreadState thread) {
    openedIn = null;
    if (!session.readOnly()) {
      try {
        if (hasOurSnapshot()) {
          borrowed.postgres().rollBack();
        }
      } catch (SQLException e) {
        // The connection is broken, as its next statement will find.
        borrowed.onError(e, thread);
      }
      end();
    }
  }

  boolean hasReadTransaction() {
    return readTransaction != null;
  }

  /** A transaction that has made no call begins again, by the rules of its new level. */
  void onIsolationSetBySql() {
    if (readTransaction != null && !readTransaction.hasMadeCall()) {
      readTransaction.end();
      readTransaction = null;
    }
  }

  /** For any thread, when the connection has died. Its user need never close it. */
  void releaseLease() {
    ReadTransaction open = readTransaction;
    if (open != null && ownsReadTransaction) {
      open.releaseLease();
    }
  }

  void end() {
    if (readTransaction != null && ownsReadTransaction) {
      readTransaction.end();
    }
    readTransaction = null;
    beganAtNanos = NOT_BEGUN;
    hasUsedOtherApi = false;
    if (firstFunction != null) {
      firstFunction.onTransactionEnd(pinnedStatements);
    }
    firstFunction = null;
    pinnedStatements = 0;
    onServerIdle();
    isolation.onTransactionEnd();
  }

  long beganAtNanos(long nowNanos) {
    beganAtNanos = beganAtNanos == NOT_BEGUN ? nowNanos : beganAtNanos;
    return beganAtNanos;
  }

  // What it has written.

  void onOtherApiUsed() {
    hasUsedOtherApi = true;
  }

  /**
   * Returns what the server's open transaction has done outside a pin, or null if that is unknown.
   */
  private SourceConnection.@Nullable Uncommitted uncommitted() {
    return hasUsedOtherApi || borrowed.mayBeCopying() || !borrowed.postgres().isOpen()
        ? null
        : borrowed.source().uncommitted();
  }

  boolean hasWritten(long[] tags) {
    if (!borrowed.isInTransaction()) {
      return false;
    }
    SourceConnection.Uncommitted own = uncommitted();
    return own == null || Tags.shareAny(own.written(), tags);
  }

  // The server's transaction.

  SnapshotState state() {
    return state;
  }

  /** The server has no transaction open. The snapshot of any hits still holds. */
  void onServerIdle() {
    doubtPin();
    state = SnapshotState.NONE;
    borrowed.onTransactionEnd();
  }

  void onSetUp() {
    state = state.onSetUp();
  }

  void onStateGained() {
    state = state.onStateGained();
  }

  void onUnreportedRead() {
    state = state.onUnreportedRead();
  }

  /** After a failure, the pin must be entered again before it is relied on. */
  void doubtPin() {
    pin = null;
    scope = 0;
  }

  /** Follows SQL whose report, if it has one, is of no use. It may have changed the scope. */
  void onUntrackedSql(boolean mayHaveRead) {
    borrowed.source().takeReport();
    scope = 0;
    state = mayHaveRead ? state.onUnreportedRead() : state;
  }

  <T> @Nullable T runIgnoringReport(boolean mayRead, SqlAction<T> action) throws SQLException {
    try {
      return action.run();
    } finally {
      onUntrackedSql(mayRead);
    }
  }

  /** Returns whether the snapshot may differ from the one that PostgreSQL would have taken. */
  boolean hasOurSnapshot() {
    return state.isUpgraded()
        || (state.isPinned() && !(readTransaction != null && isPinOptional(readTransaction)));
  }

  /**
   * Returns whether the transaction has one snapshot anyway, and has made no cacheable call. A pin
   * then only serves the calls that may follow.
   */
  boolean isPinOptional(ReadTransaction owner) {
    return !owner.hasMadeCall() && isolation.level() == Connection.TRANSACTION_REPEATABLE_READ;
  }

  /**
   * Gives a read-only READ COMMITTED transaction one snapshot while the database has no pins, by
   * running it as REPEATABLE READ. To show a commit of its own thread it then begins again, if that
   * would lose nothing.
   */
  void upgradeIsolation(ThreadState thread) throws SQLException {
    if (session.autoCommit()
        || !session.readOnly()
        || session.askIsolation(thread) >= Connection.TRANSACTION_REPEATABLE_READ) {
      return;
    }
    PostgresConnection postgres = borrowed.postgres();
    if (state == SnapshotState.UPGRADED
        && thread.possibleCommits() != commitsAtUpgrade
        && postgres.isOpen()
        && !postgres.commitUnlessWritten()) {
      onStateGained();
    }
    if (postgres.isIdle()) {
      postgres.setIsolationOfTransaction("REPEATABLE READ");
      state = SnapshotState.UPGRADED;
      commitsAtUpgrade = thread.possibleCommits();
    }
  }

  // Pins.

  /** Returns whether the next SQL can run in a pin. If the database has none, gives them up. */
  boolean prepareForPin(ReadTransaction owner, ThreadState thread) throws SQLException {
    withSqlErrors(owner::checkNotFailed);
    // A pin forbids writes, which pgjdbc can be set to allow in a read-only transaction.
    if (!owner.hasMadeCall() && !borrowed.postgres().enforcesReadOnly()) {
      return false;
    }
    owner.prepareSnapshot(thread);
    if (owner.usesPins() && borrowed.source().askScope() == 0) {
      withSqlErrors(
          () ->
              owner.onPinRefused(
                  borrowed.isOnReplica() ? session.whyNoScope() : Reason.OTHER_DATABASE));
    }
    return owner.usesPins();
  }

  /**
   * Returns whether a cacheable call has given the transaction a snapshot that the server has yet
   * to enter. Then whichever pgjdbc takes for a query of its own is owed to nobody.
   */
  boolean awaitsPin() {
    return readTransaction != null
        && readTransaction.hasMadeCall()
        && readTransaction.usesPins()
        && !state.isPinned();
  }

  /**
   * Call before a savepoint or a lock, after which some sources could not enter the pin of earlier
   * hits.
   */
  void beforeHoldingState(ThreadState thread) throws SQLException {
    if (borrowed.isPostgres()
        && !borrowed.source().can(SourceConnection.Capability.ENTER_AT_ANY_TIME)) {
      enterOwedPin(thread);
    }
  }

  /** Call before a change of role, since the next one may lack the grant to enter a pin. */
  void beforeRoleChange(ThreadState thread) throws SQLException {
    if (awaitsPin() && borrowed.source().can(SourceConnection.Capability.ENTER_AT_ANY_TIME)) {
      enterOwedPin(thread);
    }
  }

  private void enterOwedPin(ThreadState thread) throws SQLException {
    ReadTransaction owner = readTransaction;
    if (owner != null
        && owner.usesPins()
        && !isPinOptional(owner)
        && !state.isPinned()
        && !borrowed.postgres().hasFailed()
        && prepareForPin(owner, thread)) {
      enterPin(owner, null);
    }
  }

  void beforePinnedStatement(ThreadState thread) {
    if (!session.autoCommit() && pinnedStatements++ == 0) {
      firstFunction = thread.runningFunction();
    }
  }

  /**
   * Returns whether that statement may be a transaction of its own on the server. One that is
   * likely to need a commit in the end enters its pin just once.
   */
  boolean allowsLoneQuery(ReadTransaction owner) {
    int expected = firstFunction == null ? 0 : firstFunction.expectedQueries();
    return Math.max(pinnedStatements, expected) <= MAX_LONE_QUERIES && owner.keepsPinsByLease();
  }

  boolean isInPinOf(ReadTransaction owner) {
    return pin != null && owner.isFixedAt(pin.era(), pin.pin());
  }

  /** Returns the pin that the server is known to be in, or zero. */
  long pinNumber() {
    return pin == null ? 0 : pin.pin();
  }

  /** Enters the read transaction's pin, and runs the statement in that round trip if given one. */
  void enterPin(ReadTransaction owner, SourceLink.@Nullable Joinable statement)
      throws SQLException {
    SnapshotState before = state;
    ReadTransaction.PinEnterer<SQLException> entry =
        request -> {
          doubtPin();
          state = before.onPinRequested();
          SourceConnection.Reply reply =
              statement == null
                  ? borrowed.source().enter(request)
                  : borrowed.source().enterAndRun(request, statement);
          if (reply instanceof SourceConnection.Refused
              && before.isPinned()
              && borrowed.isInTransaction()) {
            owner.onStuckInPin();
          }
          state = reply instanceof SourceConnection.Entered ? state : before.onUnreportedRead();
          return reply;
        };
    // READ COMMITTED promises no snapshot beyond a statement's.
    boolean isOwedNone =
        before.isUntouched()
            || (isolation.level() == Connection.TRANSACTION_READ_COMMITTED
                && !before.isUpgraded()
                && !borrowed.isUnwrapped());
    withSqlErrors(() -> pin = owner.enterPin(isOwedNone, entry));
    scope = pin == null ? 0 : pin.scope();
  }

  /** Throws if SQL and the transaction's other reads may not be of one snapshot. */
  void checkReach(ReadSet reads, ReadTransaction owner, ThreadState thread)
      throws SnapshotLostException {
    switch (borrowed.source().reach()) {
      case NO_ROWS -> {}
      case PIN -> owner.checkNotBehind(reads);
      case PAST_PIN -> owner.onReadPastPin(thread);
    }
  }

  /** Accounts for whatever the application may have read through pgjdbc's own objects. */
  void followUnseenReads(ThreadState thread) throws SQLException {
    if (borrowed.mayHaveReadUnseen()) {
      onUnreportedRead();
      ReadTransaction owner = readTransaction;
      if (owner != null && borrowed.source().reach() == SourceLink.Reach.PAST_PIN) {
        withSqlErrors(() -> owner.onReadPastPin(thread));
      }
    }
  }

  /** Gives what a statement or fetch has read to the read transaction and the running frame. */
  void recordReads(
      SourceConnection.@Nullable Report report, ReadTransaction owner, ThreadState thread) {
    if (report != null && pin != null && report.era() == pin.era() && report.pin() == pin.pin()) {
      scope = report.scope();
      owner.onStatementRead(thread, scope, report.reads());
    } else {
      doubtPin();
      owner.onStatementRead(thread, scope, new ReadSet.Uncacheable(Reason.UNTRACKED_SQL));
    }
  }

  /** Returns the scope of the next statement. In mid-transaction only entering the pin tells it. */
  long askScope(ThreadState thread) throws SQLException {
    followUnseenReads(thread);
    if (borrowed.isInTransaction()
        && (readTransaction == null || !readTransaction.wantsSnapshot())) {
      SourceConnection.Uncommitted own = uncommitted();
      return own == null ? 0 : own.scope();
    }
    // What an unwrapped object reads after a hit must be of the same snapshot.
    if (readTransaction == null
        || !readTransaction.wantsSnapshot()
        || (!borrowed.isInTransaction() && !borrowed.isUnwrapped())) {
      return borrowed.source().askScope();
    }
    if (scope == 0 && prepareForPin(readTransaction, thread)) {
      enterPin(readTransaction, null);
    }
    return scope;
  }
}
