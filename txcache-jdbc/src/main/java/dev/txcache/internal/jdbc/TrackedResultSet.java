package dev.txcache.internal.jdbc;

import java.sql.Blob;
import java.sql.Clob;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A result set, watched for the few ways in which it goes back to the database. */
public final class TrackedResultSet extends ForwardingResultSet {
  private static final String LARGE_OBJECT = "reads a large object";
  private static final String CURSOR = "reads a cursor that was passed on";
  private static final String UPDATABLE = "uses an updatable result set";

  private final TrackedStatement<?> statement;
  private final ResultSet delegate;

  /** Set if rows are still to be fetched at a pin. */
  private final @Nullable PinnedCursor cursor;

  TrackedResultSet(
      TrackedStatement<?> statement, ResultSet delegate, @Nullable PinnedCursor cursor) {
    this.statement = statement;
    this.delegate = delegate;
    this.cursor = cursor;
  }

  @Override
  ResultSet delegate() {
    return delegate;
  }

  @Override
  public boolean next() throws SQLException {
    if (cursor == null) {
      return delegate.next();
    }
    boolean hasRow = fetch(cursor, delegate::next);
    if (!hasRow) {
      cursor.close();
    }
    return hasRow;
  }

  /** pgjdbc fetches ahead to answer this. */
  @Override
  public boolean isLast() throws SQLException {
    return cursor == null ? delegate.isLast() : fetch(cursor, delegate::isLast);
  }

  private boolean fetch(PinnedCursor from, SqlAction<Boolean> move) throws SQLException {
    try {
      statement.connection.runner().skipLookUps();
      boolean result = Boolean.TRUE.equals(move.run());
      statement.connection.runner().fetched(from);
      return result;
    } catch (SQLException e) {
      from.transaction().readUntagged();
      throw statement.connection.session().loan().failed(e);
    }
  }

  // Writes to large objects are not captured, so nothing that reads one can be cached.

  @Override
  public @Nullable Blob getBlob(int column) throws SQLException {
    return unfollowed(LARGE_OBJECT, () -> delegate.getBlob(column));
  }

  @Override
  public @Nullable Blob getBlob(String column) throws SQLException {
    return getBlob(findColumn(column));
  }

  @Override
  public @Nullable Clob getClob(int column) throws SQLException {
    return unfollowed(LARGE_OBJECT, () -> delegate.getClob(column));
  }

  @Override
  public @Nullable Clob getClob(String column) throws SQLException {
    return getClob(findColumn(column));
  }

  @Override
  public @Nullable Object getObject(int column) throws SQLException {
    return watchForCursor(delegate.getObject(column));
  }

  @Override
  public @Nullable Object getObject(String column) throws SQLException {
    return watchForCursor(delegate.getObject(column));
  }

  @Override
  public @Nullable Object getObject(int column, Map<String, Class<?>> types) throws SQLException {
    return watchForCursor(delegate.getObject(column, types));
  }

  @Override
  public @Nullable Object getObject(String column, Map<String, Class<?>> types)
      throws SQLException {
    return watchForCursor(delegate.getObject(column, types));
  }

  /** For a column of type refcursor, pgjdbc has just fetched that cursor's rows. */
  private <T> @Nullable T watchForCursor(@Nullable T value) throws SQLException {
    return value instanceof ResultSet ? unfollowed(CURSOR, () -> value) : value;
  }

  @Override
  public <T> @Nullable T getObject(int column, Class<T> type) throws SQLException {
    if (type == Blob.class || type == Clob.class) {
      return unfollowed(LARGE_OBJECT, () -> delegate.getObject(column, type));
    }
    return watchForCursor(delegate.getObject(column, type));
  }

  @Override
  public <T> @Nullable T getObject(String column, Class<T> type) throws SQLException {
    return getObject(findColumn(column), type);
  }

  @Override
  public void insertRow() throws SQLException {
    changeRow(ResultSet::insertRow);
  }

  @Override
  public void updateRow() throws SQLException {
    changeRow(ResultSet::updateRow);
  }

  @Override
  public void deleteRow() throws SQLException {
    changeRow(ResultSet::deleteRow);
  }

  @Override
  public void refreshRow() throws SQLException {
    changeRow(ResultSet::refreshRow);
  }

  private interface RowChange {
    void apply(ResultSet rows) throws SQLException;
  }

  private void changeRow(RowChange change) throws SQLException {
    unfollowed(
        UPDATABLE,
        () -> {
          change.apply(delegate);
          return null;
        });
  }

  private <T> @Nullable T unfollowed(String reason, SqlAction<T> action) throws SQLException {
    return statement.connection.runner().runUnfollowed(reason, action);
  }

  @Override
  public Statement getStatement() {
    return statement;
  }

  @Override
  public void close() throws SQLException {
    delegate.close();
    if (cursor != null) {
      cursor.close();
    }
    statement.closedRows();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    return Wrappers.unwrap(this, delegate, type, statement.connection);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this) || delegate.isWrapperFor(type);
  }
}
