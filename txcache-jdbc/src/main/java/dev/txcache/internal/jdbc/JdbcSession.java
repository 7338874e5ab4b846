package dev.txcache.internal.jdbc;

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
  private final Pool pool;
  private final ConnectionSettings defaults;
  private final Loan loan;
  private final PinnedBackend pinned;
  private final Evictions evictions = new Evictions(this);

  private boolean autoCommit;
  private boolean readOnly;
  private int isolation;
  private volatile boolean closed;
  private volatile @Nullable ThreadState thread;

  private @Nullable ReadTransaction transaction;
  private boolean ownsTransaction;

  /**
   * Where a pool lends with autocommit off, a connection that is opened inside a cacheable call is
   * taken for part of its transaction, not for a read/write transaction.
   */
  private @Nullable ReadTransaction openedIn;

  JdbcSession(Pool pool, ConnectionSettings defaults, Loan loan) {
    this.loan = loan;
    this.pool = pool;
    this.defaults = defaults;
    this.pinned = new PinnedBackend(pool.engine());
    this.autoCommit = defaults.autoCommit();
    this.readOnly = defaults.readOnly();
    this.isolation = defaults.isolation();
    if (!autoCommit) {
      openedIn = bind().enclosing(engine());
    } else if (loan.holdsConnection()) {
      bind();
    }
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

  // Belonging to a thread.

  ThreadState bind() {
    ThreadState current = ThreadState.current();
    if (thread != current && !closed) {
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

  /** Takes in that a pool around the driver may be taking this connection back. */
  void mayBeReturned() {
    if (pool.isDriversOwn() && transaction == null && !loan.isInTransaction()) {
      loan.noteReturn();
      unbind();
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
    }
    return physical;
  }

  private void configure(Connection borrowed) throws SQLException {
    if (isolation != defaults.isolation()) {
      borrowed.setTransactionIsolation(isolation);
    }
    if (readOnly != defaults.readOnly()) {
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
  }

  void close() throws SQLException {
    if (closed) {
      return;
    }
    evictions.afterCommit();
    closed = true;
    unbind();
    try {
      loan.end(pinned.hasEntered());
    } finally {
      endTransaction();
    }
  }

  /** Closes from any thread, leaving the rest to the thread that uses the connection. */
  void abort(Executor executor) throws SQLException {
    Connection physical = loan.physical();
    if (physical == null) {
      close();
    } else {
      thread = null;
      physical.abort(executor);
      ThreadState.mayHaveCommitted();
    }
  }

  // Settings. With a connection borrowed, it decides first whether a change is allowed.

  boolean autoCommit() {
    return autoCommit;
  }

  boolean readOnly() {
    return readOnly;
  }

  int isolation() {
    return isolation;
  }

  void setAutoCommit(boolean value) throws SQLException {
    checkOpen();
    if (value == autoCommit) {
      return;
    }
    Connection borrowed = loan.physical();
    finish(
        () -> {
          if (borrowed != null) {
            borrowed.setAutoCommit(value);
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
    if (loan.physical() != null) {
      physical().setReadOnly(value);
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
    if (loan.physical() != null
        || Integer.bitCount(level) != 1
        || level > Connection.TRANSACTION_SERIALIZABLE) {
      physical().setTransactionIsolation(level);
    }
    if (level != isolation) {
      isolation = level;
      endTransaction();
    }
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
        && isolation != Connection.TRANSACTION_SERIALIZABLE) {
      transaction = current.enclosing(engine());
      ownsTransaction = transaction == null;
      if (transaction == null) {
        transaction = engine().begin(current, isolation == Connection.TRANSACTION_REPEATABLE_READ);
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
        if (backend != null && pinned.hasEntered()) {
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
    if (loan.physical() == null && pool.knownScope() != 0) {
      return pool.knownScope();
    }
    physical();
    Backend backend = loan.backend();
    if (backend == null) {
      return 0;
    }
    return backend.isIdle() || transaction == null
        ? backend.askScope()
        : pinned.scope(backend, transaction);
  }

  /** Commits or rolls back. */
  void finish(SqlAction<?> action) throws SQLException {
    try {
      action.run();
    } catch (SQLException e) {
      throw loan.failed(e);
    } finally {
      loan.observeCommit();
      if (!loan.isInTransaction() || loan.isBroken()) {
        endTransaction();
      }
    }
  }

  void endTransaction() {
    if (transaction != null && ownsTransaction) {
      transaction.end();
    }
    transaction = null;
    pinned.forget();
  }

  @Override
  public void evict(long[] changes) {
    evictions.add(changes);
  }

  Evictions evictions() {
    return evictions;
  }
}
