package dev.txcache.internal.session;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Session;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;

/**
 * One of the application's connections: its settings, its thread, the real connection if it has
 * borrowed one, and its {@link SessionTransaction}. The wrappers tell it of all that they are asked
 * to do. Like a connection, it serves one thread at a time.
 */
public final class JdbcSession implements Session {
  /** Each level is one of these bits. */
  private static final int ALL_LEVELS = 15;

  private static final String ACTIVE_TRANSACTION = "25001";

  final Pool pool;
  final BorrowedConnection borrowed;
  final Isolation isolation;
  final SessionTransaction transaction;
  final TransactionEvictions evictions = new TransactionEvictions(this);
  final StatementRunner runner;

  private final StatementCache statementCache;
  private final boolean isPgjdbc;
  private final OuterPoolTracker outerPool;
  private final Runnable onClose;
  private boolean autoCommit;
  private boolean readOnly;
  private volatile boolean closed;
  private volatile @Nullable ThreadState boundTo;

  JdbcSession(
      Pool pool,
      ConnectionSettings defaults,
      BorrowedConnection borrowed,
      boolean isInOuterPool,
      Runnable onClose) {
    this.pool = pool;
    this.borrowed = borrowed;
    this.isolation = new Isolation(defaults.isolation());
    this.transaction = new SessionTransaction(this);
    this.runner = new StatementRunner(this);
    this.statementCache = new StatementCache(this);
    this.isPgjdbc = defaults.isPgjdbc();
    this.outerPool = new OuterPoolTracker(this, isInOuterPool);
    this.onClose = onClose;
    this.autoCommit = defaults.autoCommit();
    this.readOnly = defaults.readOnly();
    if (!autoCommit) {
      transaction.onOpenedIn(bindToThread().enclosingTransaction(engine()));
    } else if (borrowed.holdsConnection()) {
      bindToThread();
    }
    distrustOpenTransaction();
  }

  @Override
  public Engine engine() {
    return pool.engine();
  }

  /** Returns the engine to a caller who means to cache. The driver's feed starts only then. */
  public Engine useCache() throws SQLException {
    pool.onCacheInUse();
    if (pool.isDriversOwn() && pool.knownScope() == 0 && !isClosed()) {
      // The driver has no pool to borrow from later.
      borrowed.learnScope(true, true);
    }
    return engine();
  }

  public SessionLender lender() {
    return new SessionLender(this);
  }

  public StatementCache statementCache() {
    return statementCache;
  }

  /** Returns whether the pool's connections can be cast to pgjdbc's interfaces. */
  public boolean isPgjdbc() {
    return isPgjdbc;
  }

  // Belonging to a thread.

  /** Returns this thread's state, through which its cacheable calls now find the session. */
  ThreadState bindToThread() {
    ThreadState thread = ThreadState.current();
    if (boundTo != thread && !closed && !isInOuterPool()) {
      if (boundTo != null) {
        // Its transaction has come from another thread, and may have seen anything there.
        thread.onLiveSql(engine());
      }
      boundTo = thread;
      thread.bind(this);
    }
    return thread;
  }

  @Override
  public boolean isBoundTo(ThreadState thread) {
    return boundTo == thread;
  }

  private void unbind(ThreadState thread) {
    boundTo = null;
    thread.unbind(this);
  }

  // Being lent by a pool around the driver.

  public OuterPoolTracker outerPool() {
    return outerPool;
  }

  boolean isInOuterPool() {
    return outerPool.isInPool();
  }

  /** A loan that begins inside a cacheable call is part of that call's transaction. */
  void onLent(boolean hasJustBegun) throws SQLException {
    ThreadState thread = bindToThread();
    transaction.onOpenedIn(
        hasJustBegun && !autoCommit ? thread.enclosingTransaction(engine()) : null);
    distrustOpenTransaction();
    borrowed.learnScope(false, true);
  }

  void onReturned() throws SQLException {
    ThreadState thread = ThreadState.current();
    transaction.onOpenedIn(null);
    unbind(thread);
    try {
      if (transaction.hasOurSnapshot()) {
        borrowed.postgres().rollBack();
      }
      evictions.afterCommit();
      borrowed.onReturn(thread);
    } finally {
      transaction.end();
    }
  }

  // Borrowing and closing.

  @Override
  public boolean holdsConnection() {
    return borrowed.holdsConnection();
  }

  /** Returns what has been taken from the pool, if anything has. */
  public @Nullable Connection held() {
    return borrowed.held();
  }

  /** Returns whether {@link #physical} would return without borrowing or setting anything. */
  public boolean hasPhysical() {
    return borrowed.physical() != null;
  }

  /** Returns the pool's connection, which it borrows and sets up on first use. */
  public Connection physical() throws SQLException {
    checkOpen();
    Connection physical = borrowed.physical();
    if (physical == null) {
      physical = borrowed.borrow(this::configure, readOnly);
      ThreadState thread = bindToThread();
      distrustOpenTransaction();
      if (thread.isInFrameOf(engine()) && leaveReplica(thread)) {
        return physical();
      }
    }
    return physical;
  }

  /**
   * Swaps a replica for its primary, if the transaction would lose nothing. Returns whether it has.
   */
  private boolean leaveReplica(ThreadState thread) throws SQLException {
    if (!pool.fillsFromPrimary() || !borrowed.isOnReplica() || (!readOnly && !autoCommit)) {
      return false;
    }
    // The replica must go on serving while the primary is down. And a thread whose other
    // transaction holds a connection of the primary's could wait for ever for a second.
    if (engine().feed().problem() != null || thread.holdsConnectionForWriting()) {
      return false;
    }
    // A snapshot that the replica has taken cannot be had on the primary.
    boolean canMove =
        !borrowed.isInTransaction()
            || (!autoCommit
                && borrowed.postgres().isOpen()
                && !transaction.state().isUpgraded()
                && isReadCommitted(thread));
    if (!canMove || !borrowed.leaveReplica()) {
      return false;
    }
    isolation.onConnectionLeft();
    transaction.onServerIdle();
    return true;
  }

  /** Returns pgjdbc's connection. Some of its methods work when closed, or from another thread. */
  public BaseConnection pgjdbc() throws SQLException {
    if (!borrowed.isPostgres()) {
      physical();
    }
    return borrowed.postgres().pgjdbc();
  }

  /** Nothing is known of what a transaction did before the connection came. */
  private void distrustOpenTransaction() {
    if (borrowed.isInTransaction()) {
      transaction.onUnreportedRead();
    }
  }

  private void configure(Connection fresh) throws SQLException {
    isolation.applyTo(fresh);
    if (fresh.isReadOnly() != readOnly) {
      fresh.setReadOnly(readOnly);
    }
    if (fresh.getAutoCommit() != autoCommit) {
      fresh.setAutoCommit(autoCommit);
    }
  }

  public boolean isClosed() throws SQLException {
    return closed || borrowed.isBroken();
  }

  public void checkOpen() throws SQLException {
    if (closed) {
      throw new SQLException("This connection has been closed.", "08003");
    }
    outerPool.onUse();
  }

  public void close() throws SQLException {
    if (closed) {
      return;
    }
    ThreadState thread = ThreadState.current();
    evictions.afterCommit();
    closed = true;
    unbind(thread);
    if (borrowed.holdsConnection() && isolation.hasBeenChanged()) {
      pool.onIsolationLeftChanged();
    }
    if (autoCommit && borrowed.isInTransaction()) {
      // No pool rolls back what SQL has begun.
      pool.onTransactionLeftOpen();
    }
    boolean mayWrite =
        autoCommit
            || !readOnly
            || !borrowed.isPostgres()
            || !borrowed.postgres().enforcesReadOnly();
    try {
      borrowed.giveBack(transaction.hasOurSnapshot(), mayWrite, thread);
    } catch (SQLException e) {
      if (ACTIVE_TRANSACTION.equals(e.getSQLState())) {
        // The pool could not reset the connection, and will lend it as it is.
        pool.onTransactionLeftOpen();
      }
      throw e;
    } finally {
      transaction.end();
      onClose.run();
    }
  }

  /** Closes from any thread, leaving the rest to the thread that uses the connection. */
  public void abort(Executor executor) throws SQLException {
    Connection held = held();
    if (held == null) {
      close();
    } else if (!closed) {
      boundTo = null;
      held.abort(executor);
      ThreadState.onUnknownCommit();
      onDeath();
    }
  }

  /** Frees what a dead connection holds, since its user need not close it. For any thread. */
  void onDeath() {
    transaction.releaseLease();
    onClose.run();
  }

  // Settings. With a connection borrowed, that decides first whether a change is allowed.

  public boolean autoCommit() {
    return autoCommit;
  }

  public boolean readOnly() {
    return readOnly;
  }

  /** Returns the level that the application has asked for, by JDBC or by SQL. */
  int askIsolation(ThreadState thread) {
    if (!isolation.isKnown()) {
      try {
        physical();
        if (borrowed.isPostgres()) {
          isolation.ask(borrowed.postgres());
        }
      } catch (SQLException e) {
        // The next statement will fail too, and can report it in the caller's terms.
        borrowed.onHiddenError(borrowed.onError(e, thread));
      }
    }
    // In doubt, it is the one level that is never cached.
    return isolation.isKnown() ? isolation.level() : Connection.TRANSACTION_SERIALIZABLE;
  }

  /** Returns the level as JDBC would, hiding any that we have given the server's transaction. */
  public int getIsolation() throws SQLException {
    checkOpen();
    Connection held = held();
    if (held == null && isolation.isKnown()) {
      return isolation.level();
    }
    int onServer = (held == null ? physical() : held).getTransactionIsolation();
    return transaction.hasOurSnapshot() ? askIsolation(ThreadState.current()) : onServer;
  }

  public void setAutoCommit(boolean value) throws SQLException {
    checkOpen();
    Connection held = held();
    if (value == autoCommit) {
      if (held != null) {
        held.setAutoCommit(value);
      }
      return;
    }
    ThreadState thread = ThreadState.current();
    finish(held, value, thread, connection -> connection.setAutoCommit(value));
    autoCommit = value;
    transaction.onOpenedIn(null);
    evictions.afterCommit();
    if (!value) {
      // The newest transaction decides, so this one moves to the top.
      unbind(thread);
      bindToThread();
    }
  }

  public void setReadOnly(boolean value) throws SQLException {
    checkOpen();
    Connection held = held();
    if (held != null) {
      held.setReadOnly(value);
    }
    if (value != readOnly) {
      readOnly = value;
      transaction.end();
    }
    if (!autoCommit) {
      bindToThread();
    }
  }

  public void setIsolation(int level) throws SQLException {
    checkOpen();
    boolean isValid = Integer.bitCount(level) == 1 && (level & ALL_LEVELS) != 0;
    boolean canWait = isValid && isolation.first() != ConnectionSettings.UNKNOWN_ISOLATION;
    Connection held = canWait ? held() : physical();
    if (held != null) {
      held.setTransactionIsolation(level);
    }
    if (level != isolation.level()) {
      transaction.end();
    }
    isolation.set(level, held != null);
  }

  // Transactions.

  @Override
  public boolean inTransaction() {
    return !autoCommit || borrowed.isInTransaction();
  }

  @Override
  public @Nullable ReadTransaction joinTransaction(ThreadState thread) {
    return transaction.join(thread);
  }

  @Override
  public boolean isWriting() {
    return !autoCommit && !readOnly;
  }

  @Override
  public boolean isReadCommitted(ThreadState thread) {
    return askIsolation(thread) <= Connection.TRANSACTION_READ_COMMITTED;
  }

  @Override
  public long askScope(ThreadState thread) {
    if (!borrowed.holdsConnection() && borrowed.scopeOfNextLoan() != 0) {
      return borrowed.scopeOfNextLoan();
    }
    try {
      physical();
      if (leaveReplica(thread)) {
        return askScope(thread);
      }
      return borrowed.isPostgres() && !borrowed.isOnReplica() ? transaction.askScope(thread) : 0;
    } catch (SQLException e) {
      borrowed.onHiddenError(e);
      return 0;
    }
  }

  @Override
  public Explanation whyNoScope() {
    if (borrowed.isOnReplica()) {
      return pool.whyNotCachedOn(borrowed.postgres());
    }
    return borrowed.isInTransaction() && !transaction.state().isPinned()
        ? Reason.UNKNOWN_WRITES
        : Reason.UNKNOWN_LOGIN;
  }

  @Override
  public boolean hasWritten(long[] tags) {
    return transaction.hasWritten(tags) || evictions.mayEvict(tags);
  }

  @Override
  public long transactionBeganAtNanos(long nowNanos) {
    return inTransaction() ? transaction.beganAtNanos(nowNanos) : nowNanos;
  }

  @Override
  public void evict(long[] changes, ThreadState thread) {
    evictions.add(changes, thread);
  }

  public void commit() throws SQLException {
    ThreadState thread = ThreadState.current();
    finish(
        heldForEnding(),
        true,
        thread,
        connection -> {
          rollBackIfTorn(connection, thread);
          evictions.beforeCommit();
          connection.commit();
        });
    evictions.afterCommit();
  }

  private void rollBackIfTorn(Connection connection, ThreadState thread) throws SQLException {
    try {
      transaction.followUnseenReads(thread);
    } catch (SQLException e) {
      connection.rollback();
      throw e;
    }
  }

  public void rollBack() throws SQLException {
    ThreadState thread = ThreadState.current();
    evictions.discard(thread);
    finish(heldForEnding(), false, thread, Connection::rollback);
  }

  /** In autocommit mode ending a transaction is an error, which is pgjdbc's to word. */
  private @Nullable Connection heldForEnding() throws SQLException {
    checkOpen();
    return autoCommit ? physical() : held();
  }

  private void finish(
      @Nullable Connection held, boolean commits, ThreadState thread, Pool.ConnectionAction action)
      throws SQLException {
    boolean mayHaveWritten = !transaction.hasReadTransaction() && borrowed.isInTransaction();
    try {
      if (commits) {
        borrowed.checkNoHiddenError();
      }
      if (held != null) {
        action.apply(held);
      }
    } catch (SQLException e) {
      throw borrowed.onError(e, thread);
    } finally {
      if (!commits && borrowed.isPostgres() && !borrowed.isInTransaction()) {
        borrowed.source().onRolledBack();
      }
      borrowed.observeCommit(thread);
      if (commits && mayHaveWritten) {
        borrowed.onPossibleCommit(thread);
      }
      if (!borrowed.isInTransaction() || borrowed.isBroken()) {
        transaction.end();
      }
    }
  }

  // What the wrappers do besides running statements.

  /** Runs something that may read or write in ways that the source does not report on. */
  public <T> @Nullable T runUntracked(String what, SqlAction<T> action) throws SQLException {
    return runner.runUntracked(Reason.UNTRACKED_API.with(what), action);
  }

  /** Runs a getter for which pgjdbc may send a query, and so begin a transaction. */
  public <T> @Nullable T runGetter(SqlAction<T> getter) throws SQLException {
    boolean wasOpen = borrowed.isInTransaction();
    T answer = getter.run();
    if (!wasOpen && borrowed.isInTransaction() && !transaction.awaitsPin()) {
      transaction.onUnreportedRead();
    }
    return answer;
  }

  /** Call after pgjdbc has run a query of its own. */
  public void onDriversQuery() {
    if (borrowed.isInTransaction()) {
      transaction.onUntrackedSql(!transaction.awaitsPin());
    }
  }

  public void beforeSavepoint() throws SQLException {
    physical();
    transaction.beforeHoldingState(ThreadState.current());
  }

  public void onRolledBackToSavepoint() {
    if (borrowed.isPostgres()) {
      borrowed.source().onSavepoint(true);
    }
    onSettingsChanged();
  }

  public void onSavepoint() {
    if (borrowed.isPostgres()) {
      borrowed.source().onSavepoint(false);
    }
    borrowed.onStateGained();
    transaction.onSetUp();
    transaction.onStateGained();
  }

  public void onSchemaSet(@Nullable String schema) {
    if (borrowed.isPostgres()) {
      borrowed.source().onSchemaSet(schema);
    }
    borrowed.onSchemaSet();
    onSettingsChanged();
  }

  /**
   * Call after anything that may have changed the server's settings, such as a partial rollback.
   */
  private void onSettingsChanged() {
    borrowed.onStateGained();
    if (!isInOuterPool()) {
      bindToThread().markUncacheable(Reason.SESSION_STATE);
    }
    transaction.onStateGained();
    if (borrowed.isPostgres()) {

      transaction.onUntrackedSql(false);
    }
  }

  /** What the application does with pgjdbc's own object is out of sight, so it counts as SQL. */
  public void onUnwrapped() throws SQLException {
    borrowed.onUnwrapped();
    runner.runUntracked(Reason.UNWRAPPED, () -> null);
  }

  @Override
  public boolean isUnwrapped() {
    return borrowed.isUnwrapped();
  }

  /** Call before anything, such as a COPY, that may commit after it has returned. */
  public void expectHiddenCommits() {
    borrowed.expectHiddenCommits();
  }

  public void onCopyEnded() {
    borrowed.onCopyEnded(ThreadState.current());
  }

  @Override
  public void observeHiddenCommit(ThreadState thread) {
    borrowed.observeHiddenCommit(thread);
  }
}
