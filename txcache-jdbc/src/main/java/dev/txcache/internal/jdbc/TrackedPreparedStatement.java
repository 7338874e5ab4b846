package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import java.io.InputStream;
import java.io.Reader;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLXML;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** A prepared statement. If it has a {@link Twin}, each parameter is bound to both. */
public class TrackedPreparedStatement<S extends PreparedStatement>
    extends ForwardingPreparedStatement<S> {
  private final String sql;
  private final @Nullable Twin twin;

  /** A parameter can be read only once, so it is bound only once and sent only once. */
  private boolean hasStream;

  private boolean hasUntyped;

  TrackedPreparedStatement(LazyConnection connection, S delegate, String sql, @Nullable Twin twin) {
    super(connection, delegate);
    this.sql = sql;
    this.twin = twin;
  }

  @Override
  @Nullable PreparedStatement twinFor(@Nullable Object value, boolean givesType) {
    hasStream |=
        value instanceof InputStream
            || value instanceof Reader
            || value instanceof Blob
            || value instanceof Clob
            || value instanceof SQLXML;
    if (twin != null && (givesType || !hasCertainType(value)) && !twin.takesUntyped(sql)) {
      hasUntyped = true;
    }
    return twin == null || hasStream ? null : (PreparedStatement) twin.statement();
  }

  private boolean hasCertainType(@Nullable Object value) {
    return value instanceof Number
        || value instanceof Boolean
        || value instanceof byte[]
        || value instanceof UUID
        || (value instanceof String
            && requireNonNull(connection.session().loan().backend()).typesStrings());
  }

  private @Nullable Twin usableTwin() {
    return hasStream || hasUntyped ? null : twin;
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
    return query(sql, delegate()::executeQuery, usableTwin());
  }

  @Override
  public boolean execute() throws SQLException {
    return execute(sql, delegate()::execute, usableTwin());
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
        twin.close();
      }
    }
  }
}
