package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Session;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.jdbc.SqlSummary.Effect;
import dev.txcache.internal.jdbc.SqlSummary.Kind;
import dev.txcache.internal.postgres.Backend;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The state of one of the application's connections: its settings, its thread and the transaction
 * that it is in. Like a connection, it serves one thread at a time.
 */
final class JdbcSession implements Session {
  /** Each level is one of these bits. */
  private static final int ALL_LEVELS = 15;

  private static final String ACTIVE_TRANSACTION = "25001";

  private final Pool pool;
  private final ConnectionSettings defaults;
  private final Loan loan;
  private final PinnedBackend pinned;
  private final UnpinnedSnapshot unpinned = new UnpinnedSnapshot();
  private final Isolation isolation;
  private final Runnable onClose;
  private final Evictions evictions = new Evictions(this);

  private boolean autoCommit;
  private boolean readOnly;
  private volatile boolean closed;

  /** It waits in a pool around the driver, and belongs to no thread. */
  private volatile boolean isInPool;

  private volatile @Nullable ThreadState thread;

  private @Nullable ReadTransaction transaction;
  private boolean ownsTransaction;

  /**
   * Where a pool lends with autocommit off, a connection that is opened inside a cacheable call is
   * taken for part of its transaction, not for a read/write transaction.
   */
  private @Nullable ReadTransaction openedIn;

  JdbcSession(
      Pool pool, ConnectionSettings defaults, Loan loan, boolean isInPool, Runnable onClose) {
    this.loan = loan;
    this.pool = pool;
    this.defaults = defaults;
    this.isInPool = isInPool;
    this.onClose = onClose;
    this.pinned = new PinnedBackend(pool.engine());
    this.autoCommit = defaults.autoCommit();
    this.readOnly = defaults.readOnly();
    this.isolation = new Isolation(defaults.isolation());
    if (!autoCommit) {
      openedIn = bind().enclosing(engine());
    } else if (loan.holdsConnection()) {
      bind();
    }
    distrustOpenTransaction();
  }

  @Override
  public Engine engine() {
    return pool.engine();
  }

  Loan loan() {
    return loan;
  }

  PinnedBackend pinned() {
    return pinned;
  }

  UnpinnedSnapshot unpinned() {
    return unpinned;
  }

  boolean isPgjdbc() {
    return defaults.isPgjdbc();
  }

  boolean isCacheInUse() {
    return pool.isCacheInUse();
  }

  /** Starts the driver's feed, and learns the scope, for which it can borrow nothing later. */
  void useCache() throws SQLException {
    pool.onCacheInUse();
    if (pool.isDriversOwn() && pool.knownScope() == 0 && !isClosed()) {
      loan.learnScope(true, true);
    }
  }

  // Belonging to a thread.

  ThreadState bind() {
    ThreadState current = ThreadState.current();
    if (thread != current && !closed && !isInPool) {
      thread = current;
      current.bind(this);
    }
    return current;
  }

  @Override
  public boolean isBoundTo(ThreadState other) {
    return thread == other;
  }

  private void unbind() {
    if (thread != null) {
      thread = null;
      ThreadState.current().unbind(this);
    }
  }

  // Being lent by a pool around the driver.

  boolean isInPool() {
    return isInPool;
  }

  void onRequestBegin() throws SQLException {
    if (isInPool) {
      onLent();
      openedIn = autoCommit ? null : bind().enclosing(engine());
    }
  }

  private void onLent() throws SQLException {
    isInPool = false;
    bind();
    distrustOpenTransaction();
    loan.learnScope(false, true);
  }

  /** HikariCP, DBCP and c3p0 all clear warnings on taking a connection back. */
  void onWarningsCleared() throws SQLException {
    if (!pool.isDriversOwn()) {
      return;
    }
    OuterPool.Caller caller = OuterPool.caller();
    if (caller == OuterPool.Caller.RETURN && isInPool && !autoCommit) {
      pool.sawUnannouncedTransaction();
    } else if (caller != OuterPool.Caller.BORROWER) {
      onRequestEnd();
    }
  }

  void onRequestEnd() throws SQLException {
    Backend backend = loan.backend();
    if (!pool.isDriversOwn() || isInPool || backend == null) {
      return;
    }
    isInPool = true;
    openedIn = null;
    unbind();
    try {
      if (hasOurSnapshot()) {
        backend.rollBack();
      }
      evictions.afterCommit();
      loan.noteReturn();
    } finally {
      endTransaction();
    }
  }

  // Borrowing.

  @Override
  public boolean holdsConnection() {
    loan.observeHiddenCommit();
    return loan.holdsConnection();
  }

  Connection physical() throws SQLException {
    checkOpen();
    Connection physical = loan.physical();
    if (physical == null) {
      physical = loan.borrow(this::configure, readOnly);
      bind();
      distrustOpenTransaction();
    }
    return physical;
  }

  /** Nothing is known of what a transaction did before the connection came. */
  private void distrustOpenTransaction() {
    if (loan.isInTransaction()) {
      pinned.onDataSeen();
    }
  }

  private void configure(Connection borrowed) throws SQLException {
    isolation.applyTo(borrowed);
    if (borrowed.isReadOnly() != readOnly) {
      borrowed.setReadOnly(readOnly);
    }
    if (borrowed.getAutoCommit() != autoCommit) {
      borrowed.setAutoCommit(autoCommit);
    }
  }

  boolean isClosed() throws SQLException {
    return closed || loan.isBroken();
  }

  void checkOpen() throws SQLException {
    if (closed) {
      throw new SQLException("This connection has been closed.", "08003");
    }
    if (isInPool && OuterPool.caller() == OuterPool.Caller.BORROWER) {
      if (!autoCommit) {
        pool.sawUnannouncedTransaction();
      }
      onLent();
    }
  }

  void close() throws SQLException {
    if (closed) {
      return;
    }
    evictions.afterCommit();
    closed = true;
    unbind();
    if (loan.holdsConnection() && isolation.lastSet() != defaults.isolation()) {
      pool.sawIsolationLeft();
    }
    if (autoCommit && loan.isInTransaction()) {
      // No pool rolls back what SQL has begun.
      pool.sawLeftovers();
    }
    try {
      loan.end(hasOurSnapshot(), autoCommit || !readOnly || !enforcesReadOnly());
    } catch (SQLException e) {
      if (ACTIVE_TRANSACTION.equals(e.getSQLState())) {
        // The pool could not reset the connection, and will lend it as it is.
        pool.sawLeftovers();
      }
      throw e;
    } finally {
      endTransaction();
      onClose.run();
    }
  }

  private boolean enforcesReadOnly() {
    Backend backend = loan.backend();
    return backend != null && backend.enforcesReadOnly();
  }

  /** Closes from any thread, leaving the rest to the thread that uses the connection. */
  void abort(Executor executor) throws SQLException {
    Connection held = loan.held();
    if (held == null) {
      close();
    } else if (!closed) {
      thread = null;
      held.abort(executor);
      ThreadState.mayHaveCommitted();
      onClose.run();
    }
  }

  // Settings. With a connection borrowed, it decides first whether a change is allowed.

  boolean autoCommit() {
    return autoCommit;
  }

  boolean readOnly() {
    return readOnly;
  }

  /** Returns the level that the application has asked for, by JDBC or by SQL. */
  int isolation() {
    if (!isolation.isKnown()) {
      try {
        physical();
        Backend backend = loan.backend();
        if (backend != null) {
          isolation.ask(backend);
        }
      } catch (SQLException e) {
        // The next statement will fail too, and can report it in the caller's terms.
        loan.failed(e);
      }
    }
    // The one level that is never cached.
    return isolation.isKnown() ? isolation.level() : Connection.TRANSACTION_SERIALIZABLE;
  }

  void setAutoCommit(boolean value) throws SQLException {
    checkOpen();
    Connection held = loan.held();
    if (value == autoCommit) {
      if (held != null) {
        held.setAutoCommit(value);
      }
      return;
    }
    finish(
        value,
        () -> {
          if (held != null) {
            held.setAutoCommit(value);
          }
          return null;
        });
    autoCommit = value;
    openedIn = null;
    evictions.afterCommit();
    if (!value) {
      // The newest transaction decides, so this one moves to the top.
      unbind();
      bind();
    }
  }

  void setReadOnly(boolean value) throws SQLException {
    checkOpen();
    Connection held = loan.held();
    if (held != null) {
      held.setReadOnly(value);
    }
    if (value != readOnly) {
      readOnly = value;
      endTransaction();
    }
    if (!autoCommit) {
      bind();
    }
  }

  void setIsolation(int level) throws SQLException {
    checkOpen();
    boolean isValid = Integer.bitCount(level) == 1 && (level & ALL_LEVELS) != 0;
    boolean canWait = isValid && defaults.isolation() != ConnectionSettings.UNKNOWN_ISOLATION;
    Connection held = canWait ? loan.held() : physical();
    if (held != null) {
      held.setTransactionIsolation(level);
    }
    if (level != isolation.level()) {
      endTransaction();
    }
    isolation.set(level, held != null);
  }

  // Transactions.

  @Override
  public boolean inTransaction() {
    return !autoCommit || loan.isInTransaction();
  }

  @Override
  public @Nullable ReadTransaction transaction(ThreadState current) {
    if (openedIn != null && (openedIn.hasEnded() || !openedIn.wantsPin())) {
      leaveCall();
    }
    boolean readsOnly = readOnly || openedIn != null;
    if (transaction == null
        && !autoCommit
        && readsOnly
        && isolation() != Connection.TRANSACTION_SERIALIZABLE) {
      transaction = current.enclosing(engine());
      ownsTransaction = transaction == null;
      if (transaction == null) {
        transaction =
            engine().begin(current, isolation() == Connection.TRANSACTION_REPEATABLE_READ);
      } else if (readOnly) {
        transaction.onJoined(isolation() == Connection.TRANSACTION_REPEATABLE_READ);
      }
    }
    return transaction;
  }

  /** Returns the transaction that the next statement belongs to, if it is read-only. */
  @Nullable ReadTransaction transactionOfSql(ThreadState current) {
    return inTransaction() ? transaction(current) : current.enclosing(engine());
  }

  /** The connection has outlived the call that opened it, and may now be used to write. */
  private void leaveCall() {
    openedIn = null;
    if (!readOnly) {
      Backend backend = loan.backend();
      try {
        if (backend != null && hasOurSnapshot()) {
          backend.rollBack();
        }
      } catch (SQLException e) {
        // The connection is broken, as its next statement will find.
        loan.failed(e);
      }
      endTransaction();
    }
  }

  @Override
  public long scope() throws SQLException {
    if (!loan.holdsConnection() && pool.knownScope() != 0) {
      return pool.knownScope();
    }
    physical();
    Backend backend = loan.backend();
    if (backend == null) {
      return 0;
    }
    if (loan.mayHaveReadUnseen()) {
      pinned.onDataSeen();
    }
    // What an unwrapped object reads after a hit must be of the same snapshot.
    return transaction == null || (backend.isIdle() && !loan.isExposed())
        ? backend.askScopeIfIdle()
        : pinned.scope(backend, transaction);
  }

  /**
   * Returns whether the server's transaction may have a snapshot other than the one that it would
   * have taken by itself.
   */
  boolean hasOurSnapshot() {
    boolean isItsOwn =
        transaction != null
            && !transaction.hasMadeCall()
            && isolation.level() == Connection.TRANSACTION_REPEATABLE_READ;
    return unpinned.isOpen() || (pinned.hasEntered() && !isItsOwn);
  }

  /** Commits or rolls back. */
  void finish(boolean commits, SqlAction<?> action) throws SQLException {
    boolean mayHaveWritten = transaction == null && loan.isInTransaction();
    try {
      action.run();
    } catch (SQLException e) {
      throw loan.failed(e);
    } finally {
      loan.observeCommit();
      if (commits && mayHaveWritten) {
        countCommit();
      }
      if (!loan.isInTransaction() || loan.isBroken()) {
        endTransaction();
      }
    }
  }

  private void countCommit() {
    Backend backend = loan.backend();
    if (backend != null && !backend.hasSentToken()) {
      UnpinnedSnapshot.onCommitWithoutToken();
    }
  }

  /**
   * Follows what SQL has done to the transaction.
   *
   * @param wasOpen whether the server had a transaction open before it
   */
  void afterSql(SqlSummary sql, boolean wasOpen, boolean succeeded) throws SQLException {
    loan.observeCommit();
    boolean ends = sql.has(Effect.ENDS_TRANSACTION);
    if (loan.isInTransaction()) {
      if (ends && succeeded) {
        onTransactionChained(sql);
      }
    } else if (wasOpen || ends || autoCommit) {
      if (transaction == null && succeeded && sql.kind() == Kind.OTHER) {
        countCommit();
      }
      endTransaction();
      if (wasOpen || ends) {
        evictions.afterCommit();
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
        hasOurSnapshot()
            && sql.kind() == Kind.SESSION
            && !sql.has(Effect.BEGINS_TRANSACTION)
            && !sql.has(Effect.SETS_ISOLATION)
            && isolation.isKnown()
            && isolation.level() < Connection.TRANSACTION_REPEATABLE_READ;
    endTransaction();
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
        || (resets && defaults.isolation() != Connection.TRANSACTION_READ_COMMITTED)) {
      pool.sawIsolationSetBySql();
    }
    if (!resets && !sql.has(Effect.SETS_ISOLATION) && !sql.has(Effect.SETS_DEFAULT_ISOLATION)) {
      return;
    }
    if (pinned.hasEntered() || unpinned.isOpen()) {
      // The server would now answer with the level that we gave it.
      isolation.keepForTransaction();
    } else {
      isolation.forget();
      if (transaction != null
          && !transaction.hasMadeCall()
          && sql.kind() == Kind.SESSION
          && sql.has(Effect.SETS_ISOLATION)) {
        // It begins again, by the rules of its new level.
        transaction.end();
        transaction = null;
      }
    }
  }

  void endTransaction() {
    if (transaction != null && ownsTransaction) {
      transaction.end();
    }
    transaction = null;
    pinned.forget();
    unpinned.forget();
    isolation.onTransactionEnd();
  }

  @Override
  public void evict(long[] changes) {
    evictions.add(changes);
  }

  Evictions evictions() {
    return evictions;
  }
}
