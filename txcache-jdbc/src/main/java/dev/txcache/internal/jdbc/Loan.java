package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.Token;
import dev.txcache.internal.postgres.Backend;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** The real connection behind a session, if it has one yet, and what its pool learns from it. */
final class Loan {
  private final Pool pool;

  /** Taken from the pool but not yet touched, since it may be a lazy proxy. */
  private @Nullable Connection reserved;

  private @Nullable Connection physical;
  private @Nullable Backend backend;
  private long scopeWhenBorrowed;
  private boolean setsSchema;

  /** The caller holds pgjdbc's own objects, and can commit unseen. */
  private boolean isExposed;

  Loan(Pool pool, @Nullable Connection reserved) {
    this.pool = pool;
    this.reserved = reserved;
  }

  boolean holdsConnection() {
    return physical != null || reserved != null;
  }

  @Nullable Connection physical() {
    return physical;
  }

  /** Returns null if nothing is borrowed, or it is not PostgreSQL. */
  @Nullable Backend backend() {
    return backend;
  }

  /** Returns whether the server has a transaction open. */
  boolean isInTransaction() {
    return backend != null && !backend.isIdle();
  }

  boolean isBroken() throws SQLException {
    return physical != null && physical.isClosed();
  }

  Connection borrow(Pool.SetUp setUp, boolean readOnly) throws SQLException {
    Connection waiting = reserved;
    reserved = null;
    Connection borrowed = pool.borrow(waiting, setUp);
    attach(borrowed, readOnly, true);
    return borrowed;
  }

  /**
   * Takes an open connection, and closes it if that fails.
   *
   * @param needsScope whether to wait for the feed, since the scope can be asked only between
   *     transactions
   * @param isTypical whether any other borrower could have got it
   */
  void attach(Connection open, boolean needsScope, boolean isTypical) throws SQLException {
    try {
      Backend found = Backend.of(open);
      if (found != null) {
        Feed feed = pool.engine().feed();
        boolean ask = (needsScope ? feed.era() : feed.knownEra()) != null;
        scopeWhenBorrowed = ask ? found.askScope() : found.scope();
      }
      physical = open;
      backend = found;
    } catch (SQLException | RuntimeException e) {
      ThreadState.current().spoil("could not borrow a connection");
      open.close();
      throw e;
    }
    if (isTypical && scopeWhenBorrowed != 0) {
      pool.sawScope(scopeWhenBorrowed);
    }
  }

  /** Takes in a change of scope that must count even if the scope before it is not known. */
  void schemaWasSet() {
    setsSchema = true;
  }

  void expose() {
    isExposed = true;
  }

  boolean isExposed() {
    return isExposed;
  }

  /** Catches up on what may have been committed through an unwrapped object. */
  void observeHiddenCommit() {
    if (isExposed) {
      observeCommit();
    }
  }

  /** Makes this process's later reads see whatever this connection has committed. */
  void observeCommit() {
    Token token = backend == null ? null : backend.newToken();
    if (token != null) {
      pool.engine().feed().committed(token);
      ThreadState.current().committed(token);
    }
  }

  /**
   * Tells the pool what the next borrower may find. One around the driver has done its resetting.
   */
  void noteReturn() {
    observeCommit();
    long scope = backend == null ? 0 : backend.scope();
    boolean changed = scope != scopeWhenBorrowed;
    if (changed && (scopeWhenBorrowed != 0 || setsSchema)) {
      pool.sawScopeChange();
    }
    if (pool.isDriversOwn() ? scope != 0 : changed) {
      pool.sawScope(pool.isDriversOwn() ? scope : 0);
    }
  }

  /** Gives the connection back. Not every pool rolls back, and none may pass on a pin. */
  void end(boolean isPinned) throws SQLException {
    boolean mayCommit = isInTransaction() && !isPinned;
    try (Connection borrowed = physical == null ? reserved : physical) {
      if (borrowed != null && backend != null) {
        if (pool.isDriversOwn()) {
          observeCommit();
        } else {
          noteReturn();
        }
        if (isPinned) {
          backend.rollBack();
        }
      }
    } finally {
      if (mayCommit) {
        ThreadState.mayHaveCommitted();
      }
    }
  }

  /** Takes in an error, and returns it. */
  SQLException failed(SQLException error) {
    String state = error.getSQLState();
    ThreadState.current().spoil("ran SQL that failed");
    if (state == null || state.startsWith("08") || state.startsWith("57P")) {
      // The reply is lost, and with it the token of anything that committed.
      ThreadState.mayHaveCommitted();
    }
    return error;
  }
}
