package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Session;
import dev.txcache.internal.call.ThreadState;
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
  private final Lending lending;
  private final Runnable onClose;
  private final Evictions evictions = new Evictions(this);

  private boolean autoCommit;
  private boolean readOnly;
  private volatile boolean closed;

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
    this.lending = new Lending(this, isInPool);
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

  Pool pool() {
    return pool;
  }

  Lending lending() {
    return lending;
  }

  Isolation knownIsolation() {
    return isolation;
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
    if (thread != current && !closed && !lending.isInPool()) {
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

  /** A loan that begins inside a cacheable call is part of that call's transaction. */
  void onLent(boolean hasJustBegun) throws SQLException {
    ThreadState current = bind();
    openedIn = hasJustBegun && !autoCommit ? current.enclosing(engine()) : null;
    distrustOpenTransaction();
    loan.learnScope(false, true);
  }

  void onReturned() throws SQLException {
    openedIn = null;
    unbind();
    try {
      if (hasOurSnapshot()) {
        requireNonNull(loan.backend()).rollBack();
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
    return loan.holdsConnection();
  }

  @Override
  public boolean isUnwrapped() {
    return loan.isExposed();
  }

  @Override
  public void observeHiddenCommit() {
    loan.observeHiddenCommit();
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
    lending.onUse();
  }

  void close() throws SQLException {
    if (closed) {
      return;
    }
    evictions.afterCommit();
    closed = true;
    unbind();
    if (loan.holdsConnection() && isolation.hasBeenChanged()) {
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
      onDeath();
    }
  }

  /** Frees what a dead connection holds, since its user need not close it. For any thread. */
  void onDeath() {
    ReadTransaction open = transaction;
    if (open != null && ownsTransaction) {
      open.abandon();
    }
    onClose.run();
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
    boolean canWait = isValid && isolation.first() != ConnectionSettings.UNKNOWN_ISOLATION;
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

  /** Parts the connection from the call that opened it, so that it can be used to write. */
  void leaveCall() {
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

  /**
   * Returns whether the transaction has a snapshot of its own and has made no cacheable call. A pin
   * then only serves the calls that may follow.
   */
  boolean isPinOptional(ReadTransaction of) {
    return !of.hasMadeCall() && isolation() == Connection.TRANSACTION_REPEATABLE_READ;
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

  /** Counts a commit that may have written, if the server does not announce those. */
  void countCommit() {
    Backend backend = loan.backend();
    if (backend != null && !backend.hasSentToken()) {
      UnpinnedSnapshot.onCommitWithoutToken();
    }
  }

  boolean hasReadTransaction() {
    return transaction != null;
  }

  /** A transaction that has made no call begins again, by the rules of its new level. */
  void onLevelOfTransactionSet() {
    if (transaction != null && !transaction.hasMadeCall()) {
      transaction.end();
      transaction = null;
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
