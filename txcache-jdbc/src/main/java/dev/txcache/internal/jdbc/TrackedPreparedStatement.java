package dev.txcache.internal.jdbc;

import java.io.InputStream;
import java.io.Reader;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLXML;
import org.jspecify.annotations.Nullable;

/** A prepared statement. If it has a {@link Twin}, each parameter is bound to both. */
public class TrackedPreparedStatement<S extends PreparedStatement>
    extends ForwardingPreparedStatement<S> {
  private final String sql;
  private final @Nullable Twin twin;

  /** A parameter can be read only once, so it is bound only once and sent only once. */
  private boolean hasStream;

  TrackedPreparedStatement(LazyConnection connection, S delegate, String sql, @Nullable Twin twin) {
    super(connection, delegate);
    this.sql = sql;
    this.twin = twin;
  }

  @Override
  @Nullable PreparedStatement twinFor(@Nullable Object value) {
    hasStream |=
        value instanceof InputStream
            || value instanceof Reader
            || value instanceof Blob
            || value instanceof Clob
            || value instanceof SQLXML;
    return twin == null || hasStream ? null : (PreparedStatement) twin.statement();
  }

  @Override
  boolean isRepeatable() {
    return !hasStream && super.isRepeatable();
  }

  @Override
  public void clearParameters() throws SQLException {
    delegate().clearParameters();
    hasStream = false;
    if (twin != null) {
      ((PreparedStatement) twin.statement()).clearParameters();
    }
  }

  @Override
  public ResultSet executeQuery() throws SQLException {
    return query(sql, delegate()::executeQuery, hasStream ? null : twin);
  }

  @Override
  public boolean execute() throws SQLException {
    return execute(sql, delegate()::execute, hasStream ? null : twin);
  }

  @Override
  public int executeUpdate() throws SQLException {
    return run(sql, delegate()::executeUpdate);
  }

  @Override
  public long executeLargeUpdate() throws SQLException {
    return run(sql, delegate()::executeLargeUpdate);
  }

  @Override
  public void close() throws SQLException {
    try {
      super.close();
    } finally {
      if (twin != null) {
        twin.statement().close();
      }
    }
  }
}
