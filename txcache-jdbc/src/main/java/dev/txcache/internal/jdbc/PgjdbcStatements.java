package dev.txcache.internal.jdbc;

import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGStatement;

/** Wraps statements so that each can be cast to {@link PGStatement} if the original can. */
final class PgjdbcStatements {
  private PgjdbcStatements() {}

  static TrackedStatement<Statement> wrap(LazyConnection connection, Statement statement) {
    return statement instanceof PGStatement
        ? new Plain(connection, statement)
        : new TrackedStatement<>(connection, statement);
  }

  static PreparedStatement wrapPrepared(
      LazyConnection connection, PreparedStatement statement, String sql, @Nullable Twin twin) {
    return statement instanceof PGStatement
        ? new Prepared(connection, statement, sql, twin)
        : new TrackedPreparedStatement<>(connection, statement, sql, twin);
  }

  static CallableStatement wrapCall(
      LazyConnection connection, CallableStatement statement, String sql) {
    return statement instanceof PGStatement
        ? new Callable(connection, statement, sql)
        : new TrackedCallableStatement(connection, statement, sql);
  }

  /** For a {@link TrackedStatement} whose delegate is pgjdbc's. */
  public interface Forwarding extends PGStatement {
    private PGStatement pgjdbc() {
      return (PGStatement) ((TrackedStatement<?>) this).delegate();
    }

    /** A setting would not reach the twin. */
    private PGStatement pgjdbcAlone() {
      ((TrackedStatement<?>) this).forbidTwin();
      return pgjdbc();
    }

    @Override
    default long getLastOID() throws SQLException {
      return pgjdbc().getLastOID();
    }

    @Override
    @Deprecated
    @SuppressWarnings("deprecation")
    default void setUseServerPrepare(boolean flag) throws SQLException {
      pgjdbcAlone().setUseServerPrepare(flag);
    }

    @Override
    default boolean isUseServerPrepare() {
      return pgjdbc().isUseServerPrepare();
    }

    @Override
    default void setPrepareThreshold(int threshold) throws SQLException {
      pgjdbcAlone().setPrepareThreshold(threshold);
    }

    @Override
    default int getPrepareThreshold() {
      return pgjdbc().getPrepareThreshold();
    }

    @Override
    default void setAdaptiveFetch(boolean adaptiveFetch) {
      pgjdbcAlone().setAdaptiveFetch(adaptiveFetch);
    }

    @Override
    default boolean getAdaptiveFetch() {
      return pgjdbc().getAdaptiveFetch();
    }
  }

  // Public, for callers that find their methods by reflection.

  public static final class Plain extends TrackedStatement<Statement> implements Forwarding {
    Plain(LazyConnection connection, Statement delegate) {
      super(connection, delegate);
    }
  }

  public static final class Prepared extends TrackedPreparedStatement<PreparedStatement>
      implements Forwarding {
    Prepared(
        LazyConnection connection, PreparedStatement delegate, String sql, @Nullable Twin twin) {
      super(connection, delegate, sql, twin);
    }
  }

  public static final class Callable extends TrackedCallableStatement implements Forwarding {
    Callable(LazyConnection connection, CallableStatement delegate, String sql) {
      super(connection, delegate, sql);
    }
  }
}
