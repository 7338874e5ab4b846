package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.Session;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.Token;
import dev.txcache.internal.postgres.Backend;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * The state of one of the application's connections: its settings, what it has borrowed, and the
 * transaction that it is in. Like a connection, it serves one thread at a time.
 */
final class JdbcSession implements Session {
  private final Pool pool;
  private final ConnectionSettings defaults;
  private final PinnedBackend pinned;
  private final Evictions evictions = new Evictions(this);

  private boolean autoCommit;
  private boolean readOnly;
  private int isolation;
  private volatile boolean closed;
  private volatile @Nullable ThreadState thread;

  /** Taken from the pool but not yet touched, since it may be a lazy proxy. */
  private @Nullable Connection reserved;

  private @Nullable Connection physical;
  private @Nullable Backend backend;
  private long scopeWhenBorrowed;
  private boolean isDriverMade;
  private boolean setsSchema;

  /** The caller holds pgjdbc's own objects, and can commit unseen. */
  private boolean isExposed;

  private @Nullable ReadTransaction transaction;
  private boolean ownsTransaction;

  /**
   * Where a pool lends with autocommit off, a connection that is opened inside a cacheable call is
   * taken for part of its transaction, not for a read/write transaction.
   */
  private @Nullable ReadTransaction openedIn;

  JdbcSession(Pool pool, ConnectionSettings defaults) {
    this.pool = pool;
    this.defaults = defaults;
    this.pinned = new PinnedBackend(pool.engine());
    this.autoCommit = defaults.autoCommit();
    this.readOnly = defaults.readOnly();
    this.isolation = defaults.isolation();
    if (!autoCommit) {
      openedIn = bind().enclosing(engine());
    }
  }

  @Override
  public Engine engine() {
    return pool.engine();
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
    if (isDriverMade && transaction == null && backend != null && backend.isIdle()) {
      observeCommit();
      if (scopeHasChanged(backend) || scopeWhenBorrowed != 0) {
        pool.sawScope(backend.scope());
      }
      unbind();
    }
  }

  private boolean scopeHasChanged(Backend returned) {
    boolean changed = returned.scope() != scopeWhenBorrowed;
    if (changed && (scopeWhenBorrowed != 0 || setsSchema)) {
      pool.sawScopeChange();
    }
    return changed;
  }

  // Borrowing.

  @Override
  public boolean holdsConnection() {
    if (isExposed) {
      observeCommit();
    }
    return physical != null || reserved != null;
  }

  @Nullable Connection borrowed() {
    return physical;
  }

  Connection physical() throws SQLException {
    checkOpen();
    if (physical != null) {
      return physical;
    }
    Connection borrowed = null;
    try {
      Connection waiting = reserved;
      reserved = null;
      borrowed = pool.borrow(waiting, this::configure);
      attach(borrowed, true);
      bind();
      return borrowed;
    } catch (SQLException | RuntimeException e) {
      ThreadState.current().spoil("could not borrow a connection");
      physical = null;
      backend = null;
      if (borrowed != null) {
        borrowed.close();
      }
      throw e;
    }
  }

  void reserve(Connection connection) {
    reserved = connection;
    bind();
  }

  void adopt(Connection open, boolean isOwn) throws SQLException {
    isDriverMade = isOwn;
    if (isOwn) {
      // Nothing can be borrowed later to learn the scope, so it is learned now.
      engine().feed().era();
    }
    attach(open, isOwn);
    bind();
  }

  private void attach(Connection open, boolean isTypical) throws SQLException {
    physical = open;
    backend = Backend.of(open);
    if (backend != null) {
      // It can only be asked between transactions, and a read-only one may come to need it.
      boolean ask = readOnly ? engine().feed().era() != null : engine().feed().knownEra() != null;
      scopeWhenBorrowed = ask ? backend.askScope() : backend.scope();
      if (isTypical && scopeWhenBorrowed != 0) {
        pool.sawScope(scopeWhenBorrowed);
      }
    }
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

  /** Returns null if nothing is borrowed, or it is not PostgreSQL. */
  @Nullable Backend backend() {
    return backend;
  }

  /** Takes in a change of scope that must count even if the scope before it is not known. */
  void schemaWasSet() {
    setsSchema = true;
  }

  boolean isExposed() {
    return isExposed;
  }

  void expose() {
    isExposed = true;
  }

  boolean isClosed() throws SQLException {
    return closed || (physical != null && physical.isClosed());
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
    boolean mayCommit = backend != null && !backend.isIdle();
    try (Connection borrowed = physical == null ? reserved : physical) {
      if (backend != null && borrowed != null) {
        observeCommit();
        if (scopeHasChanged(backend) && !isDriverMade) {
          pool.sawScope(0);
        }
        // Not every pool rolls back, and the next borrower must not inherit a pin.
        if (pinned.hasEntered()) {
          mayCommit = false;
          backend.rollBack();
        }
      }
    } finally {
      endTransaction();
      if (mayCommit) {
        mayHaveCommitted();
      }
    }
  }

  /** Closes from any thread, leaving the rest to the thread that uses the connection. */
  void abort(Executor executor) throws SQLException {
    if (physical == null) {
      close();
    } else {
      thread = null;
      physical.abort(executor);
      mayHaveCommitted();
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
    Connection borrowed = physical;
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
    if (physical != null) {
      physical.setReadOnly(value);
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
    if (physical != null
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
    return !autoCommit || (backend != null && !backend.isIdle());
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
      try {
        if (backend != null && pinned.hasEntered()) {
          backend.rollBack();
        }
      } catch (SQLException e) {
        // The connection is broken, as its next statement will find.
        failed(e);
      }
      endTransaction();
    }
  }

  @Override
  public long scope() throws SQLException {
    if (physical == null && pool.knownScope() != 0) {
      return pool.knownScope();
    }
    physical();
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
      throw failed(e);
    } finally {
      observeCommit();
      if (backend == null || backend.isIdle() || physical == null || physical.isClosed()) {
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

  /** Makes this process's later reads see whatever this connection has committed. */
  void observeCommit() {
    Token token = backend == null ? null : backend.newToken();
    if (token != null) {
      engine().feed().committed(token);
      ThreadState.current().committed(token);
    }
  }

  private static void mayHaveCommitted() {
    Feed.mayHaveCommitted();
    ThreadState.current().committed(Token.UNKNOWN);
  }

  @Override
  public void evict(long[] changes) {
    evictions.add(changes);
  }

  Evictions evictions() {
    return evictions;
  }

  SQLException failed(SQLException error) {
    String state = error.getSQLState();
    ThreadState.current().spoil("ran SQL that failed");
    if (state == null || state.startsWith("08") || state.startsWith("57P")) {
      // The reply is lost, and with it the token of anything that committed.
      mayHaveCommitted();
    }
    return error;
  }
}
