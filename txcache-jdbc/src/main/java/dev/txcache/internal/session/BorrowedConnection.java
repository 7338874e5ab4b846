package dev.txcache.internal.session;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.pgjdbc.PostgresConnection;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.result.RawRows;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.Token;
import dev.txcache.internal.statement.PrefixedStatement;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** The real connection behind a session, if it has one yet, and what its pool learns from it. */
final class BorrowedConnection {
  private final Pool pool;

  /** Taken from the pool but not yet touched, since it may be a lazy proxy. */
  private @Nullable Connection reserved;

  private @Nullable Connection physical;
  private @Nullable PostgresConnection postgres;
  private @Nullable SourceLink source;
  private @Nullable JdbcSource linkedTo;
  private long scopeWhenBorrowed;
  private boolean hasSetSchema;

  /** The caller holds pgjdbc's own objects, and can read unseen. */
  private boolean isUnwrapped;

  private boolean mayCommitUnseen;
  private boolean isCopying;

  /** The pool to borrow from, once the session has left a replica. */
  private @Nullable DataSource primary;

  private int openStatements;
  private final List<ResultSet> cursors = new ArrayList<>(0);

  /**
   * Whether a replica's connection may hold something that another would lack, such as a setting.
   */
  private boolean hasState;

  /** Open statements that the pool does not know of, and so will not close. */
  private final List<PrefixedStatement> unknownToPool = new ArrayList<>(0);

  BorrowedConnection(Pool pool, @Nullable Connection reserved) {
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

  /** Returns false if nothing is borrowed, or it is of another kind of database. */
  boolean isPostgres() {
    return postgres != null;
  }

  PostgresConnection postgres() {
    return requireNonNull(postgres);
  }

  /** The feed may find another source while the connection is in use, as when it first connects. */
  @SuppressWarnings("ReferenceEquality")
  SourceLink source() {
    JdbcSource chosen = pool.source().chosen();
    if (source == null || chosen != linkedTo) {
      if (source != null) {
        // The last link may have missed a commit.
        Feed.onUnknownCommit();
      }
      source = pool.link(chosen, postgres(), this::hasOpenCursor);
      linkedTo = chosen;
    }
    return source;
  }

  /** Returns whether the server has a transaction open. */
  boolean isInTransaction() {
    return postgres != null && !postgres.isIdle();
  }

  boolean isBroken() throws SQLException {
    return physical != null && physical.isClosed();
  }

  Connection borrow(Pool.ConnectionAction setUp, boolean readOnly) throws SQLException {
    Connection waiting = reserved;
    reserved = null;
    Connection borrowed =
        primary == null ? pool.borrow(waiting, setUp) : pool.borrowFrom(primary, setUp);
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
      postgres = PostgresConnection.of(open);
      source = null;
      if (postgres != null) {
        source();
      }
      learnScope(needsScope, isTypical);
      physical = open;
    } catch (SQLException | RuntimeException e) {
      postgres = null;
      ThreadState.current().markUncacheable(Reason.NO_CONNECTION);
      open.close();
      throw e;
    }
  }

  /** Notes the scope with which a loan begins. The parameters are those of {@link #attach}. */
  void learnScope(boolean needsScope, boolean isTypical) throws SQLException {
    scopeWhenBorrowed = 0;
    if (postgres != null && postgres.isIdle()) {
      Feed feed = pool.engine().feed();
      boolean ask = (needsScope ? feed.awaitEra() : feed.knownEra()) != null;
      scopeWhenBorrowed = ask ? source().askScope() : source().knownScope();
    }
    if (primary != null) {
      pool.onScopeSeenIn(primary, scopeWhenBorrowed);
    } else if (isTypical && scopeWhenBorrowed != 0) {
      pool.onScopeSeen(scopeWhenBorrowed);
    }
  }

  /** Returns the scope that a loan would begin with, if that is known without one, or else zero. */
  long scopeOfNextLoan() {
    return primary == null ? pool.knownScope() : pool.knownScopeIn(primary);
  }

  /** Notes rows that may still have to be fetched from the server's transaction. */
  void onCursor(ResultSet rows) {
    forgetFinishedCursors();
    cursors.add(rows);
  }

  void onTransactionEnd() {
    cursors.clear();
    if (postgres != null) {
      postgres.forgetHiddenError();
      source().onTransactionEnd();
    }
  }

  private boolean hasOpenCursor() {
    forgetFinishedCursors();
    return !cursors.isEmpty();
  }

  private void forgetFinishedCursors() {
    cursors.removeIf(
        rows -> {
          try {
            return rows.isClosed() || RawRows.isWhole(rows);
          } catch (SQLException e) {
            return false;
          }
        });
  }

  // Replicas.

  boolean isOnReplica() {
    return postgres != null && postgres.isReplica();
  }

  void countStatements(int more) {
    openStatements += more;
  }

  void onStateGained() {
    hasState = true;
  }

  /**
   * Gives a replica's connection back, if the primary can take its place. Returns whether it has.
   */
  boolean leaveReplica() throws SQLException {
    DataSource found =
        openStatements > 0 || hasState || isUnwrapped ? null : pool.primaryOf(postgres());
    if (found == null) {
      return false;
    }
    try (Connection replica = requireNonNull(physical)) {
      if (!replica.getAutoCommit()) {
        replica.rollback();
      }
    } finally {
      primary = found;
      physical = null;
      postgres = null;
      source = null;
    }
    return true;
  }

  interface Preparer {
    PrefixedStatement on(Connection connection) throws SQLException;
  }

  /** Prepares beneath the pool, so that a failure leaves the connection open for another try. */
  PrefixedStatement prepare(Preparer preparer) throws SQLException {
    Connection pooled = requireNonNull(physical);
    if (!pooled.getAutoCommit()) {
      KnownPools.markDirty(pooled);
    }
    Connection inner = KnownPools.forRetries(pooled);
    PrefixedStatement statement = preparer.on(inner);
    if (!inner.equals(pooled)) {
      unknownToPool.add(statement);
    }
    return statement;
  }

  /** Through an unwrapped object, anything may have run since the source's last report. */
  void beforeStatement() {
    if (!isUnwrapped) {
      source().beforeStatement();
    }
  }

  void close(PrefixedStatement statement) throws SQLException {
    unknownToPool.remove(statement);
    statement.close();
  }

  /** Records a change of scope, which counts even if the scope before it is not known. */
  void onSchemaSet() {
    hasSetSchema = true;
  }

  void onUnwrapped() {
    isUnwrapped = true;
    mayCommitUnseen = true;
  }

  void expectHiddenCommits() {
    mayCommitUnseen = true;
    isCopying = true;
  }

  void onCopyEnded(ThreadState thread) {
    observeCommit(thread);
    isCopying = false;
  }

  /** Returns whether the open transaction may have read through pgjdbc's own objects. */
  boolean mayHaveReadUnseen() {
    return isUnwrapped && isInTransaction();
  }

  /** Returns whether a COPY may be under way, during which pgjdbc would hold up any SQL of ours. */
  boolean mayBeCopying() {
    return isUnwrapped || isCopying;
  }

  boolean isUnwrapped() {
    return isUnwrapped;
  }

  /** Catches up on what may have been committed through an unwrapped object. */
  void observeHiddenCommit(ThreadState thread) {
    if (mayCommitUnseen) {
      observeCommit(thread);
    }
  }

  /** Makes this process's later reads see whatever this connection has committed. */
  void observeCommit(ThreadState thread) {
    if (postgres != null && mayBeCopying()) {
      source().onUnseenSql();
    }
    Token token = postgres == null ? null : source().takeCommitToken();
    if (token != null) {
      pool.engine().feed().onCommit(token, source().changesThrough(token));
      thread.onCommit(token);
    }
  }

  /** Like {@link #onPossibleCommit}, for a query that was a transaction by itself. */
  void onLoneQuery(String sql) {
    if (isPostgres()
        && !source().can(SourceConnection.Capability.ANNOUNCE_COMMITS)
        && Feed.anyLacksAnnouncements()
        && !SqlSummary.looksPlain(sql)) {
      Feed.onUnannouncedCommit();
    }
  }

  /** Counts a commit that may have written, unless the source would have announced it. */
  void onPossibleCommit(ThreadState thread) {
    if (isPostgres() && !source().can(SourceConnection.Capability.ANNOUNCE_COMMITS)) {
      thread.onUnannouncedCommit();
      Feed.onUnannouncedCommit();
    }
  }

  /** Tells the pool what the next borrower may find. An outer pool has already reset it. */
  void onReturn(ThreadState thread) {
    observeCommit(thread);
    long scope = postgres == null ? 0 : source().beforeReturn();
    boolean changed = scope != scopeWhenBorrowed;
    if (changed && (scopeWhenBorrowed != 0 || hasSetSchema)) {
      pool.onScopeChangedByBorrower();
    }
    if (!pool.isDriversOwn()) {
      if (changed && primary != null) {
        pool.onScopeSeenIn(primary, 0);
      } else if (changed) {
        pool.onScopeSeen(0);
      }
    } else if (scope != 0) {
      // What the pool has reset may be waiting for a commit.
      pool.onScopeSeen(isInTransaction() ? 0 : scope);
    }
    hasSetSchema = false;
    isUnwrapped = false;
  }

  /**
   * Gives the connection back.
   *
   * @param hasOurSnapshot whether we gave its transaction a snapshot. Not every pool rolls back,
   *     and none may pass that on
   * @param mayWrite whether a pool that commits on close could commit a write
   */
  void giveBack(boolean hasOurSnapshot, boolean mayWrite, ThreadState thread) throws SQLException {
    boolean mayCommit = isInTransaction() && !hasOurSnapshot && mayWrite;
    boolean rollsBack =
        !mayCommitUnseen && physical != null && KnownPools.rollsBackOnClose(physical);
    try (Connection borrowed = held()) {
      if (borrowed != null && postgres != null) {
        if (pool.isDriversOwn()) {
          observeCommit(thread);
        } else {
          onReturn(thread);
        }
        for (PrefixedStatement statement : unknownToPool) {
          statement.close();
        }
        if (hasOurSnapshot) {
          postgres.rollBack();
        }
      }
    } finally {
      if (mayCommit && !rollsBack) {
        ThreadState.onUnknownCommit();
      }
    }
  }

  void onHiddenError(SQLException error) {
    if (postgres != null) {
      postgres.onHiddenError(error);
    }
  }

  void checkNoHiddenError() throws SQLException {
    if (postgres != null) {
      postgres.checkNoHiddenError();
    }
  }

  /** Keeps the running frames from being stored, and returns the error for throwing. */
  SQLException onError(SQLException error, ThreadState thread) {
    String state = error.getSQLState();
    thread.markUncacheable(Reason.SQL_FAILED);
    if (state == null || state.startsWith("08") || state.startsWith("57P")) {
      // The reply is lost, and with it the token of anything that committed.
      ThreadState.onUnknownCommit();
    }
    return error;
  }
}
