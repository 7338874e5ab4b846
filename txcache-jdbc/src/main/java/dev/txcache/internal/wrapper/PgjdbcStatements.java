package dev.txcache.internal.wrapper;

import java.sql.CallableStatement;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import org.postgresql.PGStatement;

/** The wrappers of statements that can be cast to {@link PGStatement}, as these can too. */
final class PgjdbcStatements {
  private PgjdbcStatements() {}

  /** For a {@link TrackedStatement} whose delegate is pgjdbc's. */
  public interface Forwarding extends PGStatement {
    private PGStatement pgjdbc() {
      return (PGStatement) ((TrackedStatement<?>) this).delegate();
    }

    private PGStatement pgjdbcForSetting() {
      ((TrackedStatement<?>) this).open.onUnknownSetting();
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
      pgjdbcForSetting().setUseServerPrepare(flag);
    }

    @Override
    default boolean isUseServerPrepare() {
      return pgjdbc().isUseServerPrepare();
    }

    @Override
    default void setPrepareThreshold(int threshold) throws SQLException {
      pgjdbcForSetting().setPrepareThreshold(threshold);
    }

    @Override
    default int getPrepareThreshold() {
      return pgjdbc().getPrepareThreshold();
    }

    @Override
    default void setAdaptiveFetch(boolean adaptiveFetch) {
      pgjdbcForSetting().setAdaptiveFetch(adaptiveFetch);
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
    Prepared(LazyConnection connection, PreparedStatement delegate, String sql) {
      super(connection, delegate, sql);
    }
  }

  public static final class Callable extends TrackedCallableStatement implements Forwarding {
    Callable(LazyConnection connection, CallableStatement delegate, String sql) {
      super(connection, delegate, sql);
    }
  }
}
