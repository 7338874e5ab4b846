package dev.txcache.internal.wrapper;

import dev.txcache.internal.session.Cursor;
import dev.txcache.internal.session.SqlAction;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A result set, watched for the few ways in which it goes back to the database. */
public final class TrackedResultSet extends ForwardingResultSet {
  private static final String LARGE_OBJECT = "a large object";
  private static final String CURSOR = "a cursor that was passed on";
  private static final String UPDATABLE = "an updatable result set";

  private final TrackedStatement<?> statement;
  private final ResultSet delegate;

  /** Set if the session must see the fetches that are still to come. */
  private final @Nullable Cursor cursor;

  TrackedResultSet(TrackedStatement<?> statement, ResultSet delegate, @Nullable Cursor cursor) {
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
    boolean hasRow = cursor.fetch(delegate::next);
    if (!hasRow) {
      cursor.close();
    }
    return hasRow;
  }

  /** pgjdbc fetches ahead to answer this. */
  @Override
  public boolean isLast() throws SQLException {
    return cursor == null ? delegate.isLast() : cursor.fetch(delegate::isLast);
  }

  // Writes to large objects are not captured, so nothing that reads one can be cached.

  @Override
  public @Nullable Blob getBlob(int column) throws SQLException {
    return untracked(LARGE_OBJECT, () -> delegate.getBlob(column));
  }

  @Override
  public @Nullable Blob getBlob(String column) throws SQLException {
    return getBlob(findColumn(column));
  }

  @Override
  public @Nullable Clob getClob(int column) throws SQLException {
    return untracked(LARGE_OBJECT, () -> delegate.getClob(column));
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
    return value instanceof ResultSet ? untracked(CURSOR, () -> value) : value;
  }

  @Override
  public <T> @Nullable T getObject(int column, Class<T> type) throws SQLException {
    if (type == Blob.class || type == Clob.class) {
      return untracked(LARGE_OBJECT, () -> delegate.getObject(column, type));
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
    untracked(
        UPDATABLE,
        () -> {
          change.apply(delegate);
          return null;
        });
  }

  private <T> @Nullable T untracked(String what, SqlAction<T> action) throws SQLException {
    return statement.connection.session().runUntracked(what, action);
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
    statement.onRowsClosed();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    return statement.connection.unwrap(this, delegate, type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this) || delegate.isWrapperFor(type);
  }
}
