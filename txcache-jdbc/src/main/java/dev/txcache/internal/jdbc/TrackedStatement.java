package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** A statement whose executions go through the {@link StatementRunner}. */
public class TrackedStatement<S extends Statement> extends ForwardingStatement {
  /** Stands for a batch, whose SQL is not looked at. */
  private static final String UNKNOWN_SQL = "";

  final LazyConnection connection;

  private final S delegate;
  private @Nullable Twin plainTwin;
  private boolean allowsTwin = true;

  /** What is running, or last ran, in this statement's place. Other threads cancel it. */
  private volatile @Nullable Twin ranBy;

  private @Nullable PinnedCursor cursor;
  private @Nullable TrackedResultSet lastRows;
  private boolean runsBatch;

  TrackedStatement(LazyConnection connection, S delegate) {
    this.connection = connection;
    this.delegate = delegate;
  }

  @Override
  S delegate() {
    return delegate;
  }

  // For the runner.

  /** Returns whether running again would send the same. */
  boolean isRepeatable() {
    return !runsBatch;
  }

  /** Returns whether any SQL that pgjdbc added to the last run can only have looked types up. */
  boolean mayHaveLookedUpTypes() throws SQLException {
    return false;
  }

  void runBy(Twin twin) throws SQLException {
    ResultSet earlier = delegate.getResultSet();
    if (earlier != null) {
      earlier.close();
    }
    ranBy = twin;
  }

  void closeResults() throws SQLException {
    Twin twin = ranBy;
    closeCursor();
    if (twin != null) {
      ranBy = null;
      twin.skipResult(true);
    }
  }

  private void closeCursor() {
    if (cursor != null) {
      cursor.close();
      cursor = null;
    }
  }

  void followFetches(PinnedCursor opened) {
    cursor = opened;
  }

  void forbidTwin() {
    allowsTwin = false;
  }

  // Running.

  final <T> T run(String sql, SqlAction<T> action) throws SQLException {
    closeResults();
    return requireNonNull(connection.runner().run(this, sql, action, null));
  }

  final ResultSet query(String sql, SqlAction<ResultSet> action, @Nullable Twin twin)
      throws SQLException {
    closeResults();
    ResultSet rows = connection.runner().run(this, sql, action, allowsTwin ? twin : null);
    if (rows == null && twin != null) {
      rows = twin.rows();
    }
    if (rows == null) {
      throw new SQLException("No results were returned by the query.", "02000");
    }
    return wrap(rows);
  }

  final boolean execute(String sql, SqlAction<Boolean> action, @Nullable Twin twin)
      throws SQLException {
    closeResults();
    Boolean hasRows = connection.runner().run(this, sql, action, allowsTwin ? twin : null);
    return hasRows == null ? requireNonNull(twin).rows() != null : hasRows;
  }

  private @Nullable Twin twinOf(String sql) throws SQLException {
    closeResults();
    closePlainTwin();
    // A prepared statement refuses SQL text, and must be the one to say so.
    if (allowsTwin && !(this instanceof PreparedStatement) && connection.wantsTwin(sql)) {
      plainTwin = Twin.plain(connection.session().loan(), sql, connection.getAutoCommit());
    }
    return plainTwin;
  }

  private void closePlainTwin() throws SQLException {
    if (plainTwin != null) {
      plainTwin.close();
      plainTwin = null;
    }
  }

  private <T> T runBatch(SqlAction<T> action) throws SQLException {
    runsBatch = true;
    try {
      return run(UNKNOWN_SQL, action);
    } finally {
      runsBatch = false;
    }
  }

  @Override
  public ResultSet executeQuery(String sql) throws SQLException {
    return query(sql, () -> delegate.executeQuery(sql), twinOf(sql));
  }

  @Override
  public boolean execute(String sql) throws SQLException {
    return execute(sql, () -> delegate.execute(sql), twinOf(sql));
  }

  @Override
  public boolean execute(String sql, int keys) throws SQLException {
    return run(sql, () -> delegate.execute(sql, keys));
  }

  @Override
  public boolean execute(String sql, int[] keys) throws SQLException {
    return run(sql, () -> delegate.execute(sql, keys));
  }

  @Override
  public boolean execute(String sql, String[] keys) throws SQLException {
    return run(sql, () -> delegate.execute(sql, keys));
  }

  @Override
  public int executeUpdate(String sql) throws SQLException {
    return run(sql, () -> delegate.executeUpdate(sql));
  }

  @Override
  public int executeUpdate(String sql, int keys) throws SQLException {
    return run(sql, () -> delegate.executeUpdate(sql, keys));
  }

  @Override
  public int executeUpdate(String sql, int[] keys) throws SQLException {
    return run(sql, () -> delegate.executeUpdate(sql, keys));
  }

  @Override
  public int executeUpdate(String sql, String[] keys) throws SQLException {
    return run(sql, () -> delegate.executeUpdate(sql, keys));
  }

  @Override
  public long executeLargeUpdate(String sql) throws SQLException {
    return run(sql, () -> delegate.executeLargeUpdate(sql));
  }

  @Override
  public long executeLargeUpdate(String sql, int keys) throws SQLException {
    return run(sql, () -> delegate.executeLargeUpdate(sql, keys));
  }

  @Override
  public long executeLargeUpdate(String sql, int[] keys) throws SQLException {
    return run(sql, () -> delegate.executeLargeUpdate(sql, keys));
  }

  @Override
  public long executeLargeUpdate(String sql, String[] keys) throws SQLException {
    return run(sql, () -> delegate.executeLargeUpdate(sql, keys));
  }

  @Override
  public int[] executeBatch() throws SQLException {
    return runBatch(delegate::executeBatch);
  }

  @Override
  public long[] executeLargeBatch() throws SQLException {
    return runBatch(delegate::executeLargeBatch);
  }

  // Results, which may be the twin's.

  final ResultSet wrap(ResultSet rows) {
    if (lastRows == null || lastRows.delegate() != rows) {
      lastRows = new TrackedResultSet(this, rows, cursor);
    }
    return lastRows;
  }

  @Override
  public @Nullable ResultSet getResultSet() throws SQLException {
    Twin twin = ranBy;
    ResultSet rows = twin == null ? delegate.getResultSet() : twin.rows();
    return rows == null ? null : wrap(rows);
  }

  @Override
  public ResultSet getGeneratedKeys() throws SQLException {
    return new TrackedResultSet(this, delegate.getGeneratedKeys(), null);
  }

  @Override
  public int getUpdateCount() throws SQLException {
    Twin twin = ranBy;
    return twin == null ? delegate.getUpdateCount() : (int) twin.count();
  }

  @Override
  public long getLargeUpdateCount() throws SQLException {
    Twin twin = ranBy;
    return twin == null ? delegate.getLargeUpdateCount() : twin.count();
  }

  @Override
  public boolean getMoreResults() throws SQLException {
    return ranBy == null ? delegate.getMoreResults() : getMoreResults(CLOSE_ALL_RESULTS);
  }

  @Override
  public boolean getMoreResults(int current) throws SQLException {
    Twin twin = ranBy;
    if (twin == null) {
      return delegate.getMoreResults(current);
    }
    twin.skipResult(current != KEEP_CURRENT_RESULT);
    return false;
  }

  private Statement lastRun() {
    Twin twin = ranBy;
    return twin == null ? delegate : twin.statement();
  }

  @Override
  public @Nullable SQLWarning getWarnings() throws SQLException {
    return lastRun().getWarnings();
  }

  @Override
  public void clearWarnings() throws SQLException {
    lastRun().clearWarnings();
  }

  @Override
  public void cancel() throws SQLException {
    lastRun().cancel();
  }

  /** Takes in that the caller has closed a result. */
  final void closedRows() throws SQLException {
    if (ranBy != null && !delegate.isClosed() && delegate.isCloseOnCompletion()) {
      close();
    }
  }

  @Override
  public void setEscapeProcessing(boolean enable) throws SQLException {
    delegate.setEscapeProcessing(enable);
    allowsTwin &= enable;
  }

  @Override
  public Connection getConnection() {
    return connection.outermost();
  }

  @Override
  public void close() throws SQLException {
    try (delegate) {
      ranBy = null;
      closeCursor();
      closePlainTwin();
    }
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    // Settings made on pgjdbc's own statement would not reach the twin.
    allowsTwin &= type.isInstance(this);
    return Wrappers.unwrap(this, delegate, type, connection);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this) || delegate.isWrapperFor(type);
  }

  @Override
  public String toString() {
    return delegate.toString();
  }
}
