package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.Token;
import dev.txcache.internal.postgres.Backend;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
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

  /** The caller holds pgjdbc's own objects, and can read unseen. */
  private boolean isExposed;

  private boolean mayCommitUnseen;

  /** Open statements that the pool does not know of, and so will not close. */
  private final List<Statement> untracked = new ArrayList<>(0);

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

  /** Returns what has been taken from the pool, whether or not it has been touched. */
  @Nullable Connection held() {
    return physical == null ? reserved : physical;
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
      backend = Backend.of(open);
      learnScope(needsScope, isTypical);
      physical = open;
    } catch (SQLException | RuntimeException e) {
      backend = null;
      ThreadState.current().markUncacheable("could not borrow a connection");
      open.close();
      throw e;
    }
  }

  /** Notes the scope with which a loan begins. The parameters are those of {@link #attach}. */
  void learnScope(boolean needsScope, boolean isTypical) throws SQLException {
    scopeWhenBorrowed = 0;
    if (backend != null && backend.isIdle()) {
      Feed feed = pool.engine().feed();
      boolean ask = (needsScope ? feed.era() : feed.knownEra()) != null;
      scopeWhenBorrowed = ask ? backend.askScope() : backend.scope();
    }
    if (isTypical && scopeWhenBorrowed != 0) {
      pool.sawScope(scopeWhenBorrowed);
    }
  }

  /** Prepares a statement whose failure leaves the connection open for another attempt. */
  PreparedStatement prepareForRetries(String sql) throws SQLException {
    Connection pooled = requireNonNull(physical);
    Connection inner = KnownPools.forRetries(pooled);
    PreparedStatement statement = inner.prepareStatement(sql);
    if (!inner.equals(pooled)) {
      untracked.add(statement);
    }
    return statement;
  }

  void close(Statement statement) throws SQLException {
    untracked.remove(statement);
    statement.close();
  }

  /** Takes in a change of scope that must count even if the scope before it is not known. */
  void schemaWasSet() {
    setsSchema = true;
  }

  void expose() {
    isExposed = true;
    mayCommitUnseen = true;
  }

  void expectHiddenCommits() {
    mayCommitUnseen = true;
  }

  /** Returns whether the open transaction may have read through pgjdbc's own objects. */
  boolean mayHaveReadUnseen() {
    return isExposed && isInTransaction();
  }

  boolean isExposed() {
    return isExposed;
  }

  /** Catches up on what may have been committed through an unwrapped object. */
  void observeHiddenCommit() {
    if (mayCommitUnseen) {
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
    if (!pool.isDriversOwn()) {
      if (changed) {
        pool.sawScope(0);
      }
    } else if (scope != 0) {
      // What the pool has reset may be waiting for a commit.
      pool.sawScope(isInTransaction() ? 0 : scope);
    }
    setsSchema = false;
    isExposed = false;
  }

  /**
   * Gives the connection back.
   *
   * @param hasOurSnapshot whether we gave its transaction a snapshot. Not every pool rolls back,
   *     and none may pass that on
   * @param mayWrite whether a pool that commits on close could commit a write
   */
  void end(boolean hasOurSnapshot, boolean mayWrite) throws SQLException {
    boolean mayCommit = isInTransaction() && !hasOurSnapshot && mayWrite;
    boolean rollsBack =
        !mayCommitUnseen && physical != null && KnownPools.rollsBackOnClose(physical);
    try (Connection borrowed = held()) {
      if (borrowed != null && backend != null) {
        if (pool.isDriversOwn()) {
          observeCommit();
        } else {
          noteReturn();
        }
        for (Statement statement : untracked) {
          statement.close();
        }
        if (hasOurSnapshot) {
          backend.rollBack();
        }
      }
    } finally {
      if (mayCommit && !rollsBack) {
        ThreadState.mayHaveCommitted();
      }
    }
  }

  /** Takes in an error, and returns it. */
  SQLException failed(SQLException error) {
    String state = error.getSQLState();
    ThreadState.current().markUncacheable("ran SQL that failed");
    if (state == null || state.startsWith("08") || state.startsWith("57P")) {
      // The reply is lost, and with it the token of anything that committed.
      ThreadState.mayHaveCommitted();
    }
    return error;
  }
}
