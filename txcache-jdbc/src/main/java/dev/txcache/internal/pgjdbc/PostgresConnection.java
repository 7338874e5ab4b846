package dev.txcache.internal.pgjdbc;

import dev.txcache.internal.statement.Pgjdbc;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.TransactionState;
import org.postgresql.jdbc.AutoSave;
import org.postgresql.util.PSQLState;

/** The PostgreSQL end of a borrowed connection, beneath any pool's wrappers. Not thread-safe. */
public final class PostgresConnection {
  private final Connection pooled;

  private final BaseConnection postgres;

  /** Found at once, since mip-failover wraps pgjdbc's executor while it runs a request. */
  private final PGStream stream;

  private @Nullable SQLException hiddenError;

  private PostgresConnection(Connection pooled) throws SQLException {
    this.pooled = pooled;
    this.postgres = pooled.unwrap(BaseConnection.class);
    this.stream = Pgjdbc.streamOf(postgres);
  }

  /** Returns null if the connection is not pgjdbc's. */
  public static @Nullable PostgresConnection of(Connection pooled) throws SQLException {
    return pooled.isWrapperFor(BaseConnection.class) ? new PostgresConnection(pooled) : null;
  }

  /** Returns the connection as its pool has lent it. */
  public Connection pooled() {
    return pooled;
  }

  public BaseConnection pgjdbc() {
    return postgres;
  }

  /** Returns whether the server has no transaction open. */
  public boolean isIdle() {
    return postgres.getTransactionState() == TransactionState.IDLE;
  }

  /** Returns whether the server has a transaction open that has not failed. */
  public boolean isOpen() {
    return postgres.getTransactionState() == TransactionState.OPEN;
  }

  /** Returns whether pgjdbc keeps a transaction open past a statement that fails. */
  public boolean survivesErrors() {
    return postgres.getAutosave() == AutoSave.ALWAYS;
  }

  /** Returns whether the server refuses all but a rollback. */
  public boolean hasFailed() {
    return postgres.getTransactionState() == TransactionState.FAILED;
  }

  /** Keeps the error of SQL of our own, which may have aborted the application's transaction. */
  public void onHiddenError(SQLException error) {
    // That state says that the transaction had failed before, which the application knows.
    if (hasFailed()
        && !PSQLState.IN_FAILED_SQL_TRANSACTION.getState().equals(error.getSQLState())) {
      hiddenError = error;
    }
  }

  public void forgetHiddenError() {
    hiddenError = null;
  }

  /** Call before a commit, which after such an error would roll back without a word. */
  public void checkNoHiddenError() throws SQLException {
    SQLException error = hiddenError;
    if (error != null && hasFailed()) {
      rollBack();
      throw new SQLTransactionRollbackException(
          "The transaction was rolled back, because a statement that TxCache ran in it has failed: "
              + error.getMessage(),
          error.getSQLState(),
          error);
    }
  }

  public boolean isReplica() {
    return "on".equals(postgres.getParameterStatus("in_hot_standby"));
  }

  public String address() {
    return postgres.getQueryExecutor().getHostSpec().toString();
  }

  public String userAtDatabase() {
    return postgres.getParameterStatus("session_authorization")
        + "@"
        + postgres.getQueryExecutor().getDatabase();
  }

  /** Runs a query, and opens no transaction for it whatever the autocommit mode is. */
  public ResultSet queryWithoutBegin(String sql) throws SQLException {
    return postgres.execSQLQuery(sql);
  }

  /**
   * Runs a statement of an idle connection with autocommit off, and opens no transaction for it.
   */
  public <T> T withoutBegin(Work<T, SQLException> work) throws SQLException {
    Pgjdbc.setAutoCommit(postgres, true);
    try {
      return work.run();
    } finally {
      Pgjdbc.setAutoCommit(postgres, false);
    }
  }

  /**
   * Leaves the connection as a statement that failed {@link #withoutBegin} would otherwise have.
   */
  public void beginAndFail() {
    try (Statement statement = postgres.createStatement()) {
      statement.execute(
          "SELECT 'the error before this one aborts its transaction'::pg_catalog.int4");
    } catch (SQLException expected) {
      // The caller has the error that matters.
    }
  }

  public boolean enforcesReadOnly() {
    return postgres.hintReadOnly();
  }

  /**
   * Returns whether our SQL can share a round trip with the application's. Forced binary transfer
   * breaks pgjdbc's joined statements, and our reply would count against {@code maxResultBuffer}.
   */
  public boolean canJoinStatements() {
    return postgres.getPrepareThreshold() >= 0 && stream.getMaxResultBuffer() < 0;
  }

  /** Work that uses the connection. */
  @FunctionalInterface
  public interface Work<T, E extends Exception> {
    T run() throws SQLException, E;
  }

  /** Runs our own SQL, whose replies the application's {@code maxResultBuffer} is not meant for. */
  public <T, E extends Exception> T withoutResultLimit(Work<T, E> work) throws SQLException, E {
    long limit = stream.getMaxResultBuffer();
    if (limit < 0) {
      return work.run();
    }
    stream.setMaxResultBuffer(null);
    try {
      return work.run();
    } finally {
      stream.setMaxResultBuffer(Long.toString(limit));
    }
  }

  /** Returns the level of the open transaction, or else of the next. */
  public int askIsolation() throws SQLException {
    // After a savepoint of pgjdbc's, the application could no longer set the transaction's modes.
    return withAutosave(AutoSave.NEVER, postgres::getTransactionIsolation);
  }

  /** Sets the level of a transaction that has yet to read, first opening one if there is none. */
  public void setIsolationOfTransaction(String level) throws SQLException {
    try (Statement statement = postgres.createStatement()) {
      statement.execute("SET TRANSACTION ISOLATION LEVEL " + level);
    }
  }

  /** pgjdbc prepares such a server-side statement anew only when it is sent alone. */
  public static boolean isOfStaleStatement(SQLException error) {
    return "0A000".equals(error.getSQLState()) || "26000".equals(error.getSQLState());
  }

  /** Runs a statement in a transaction so that pgjdbc prepares it anew if DDL has made it stale. */
  public <T> T healingStaleStatement(Work<T, SQLException> statement) throws SQLException {
    return withAutosave(survivesErrors() ? AutoSave.ALWAYS : AutoSave.CONSERVATIVE, statement);
  }

  /** Runs what must not be inside one of the savepoints that pgjdbc can be set to make. */
  public <T> T withoutSavepoint(Work<T, SQLException> work) throws SQLException {
    return withAutosave(AutoSave.NEVER, work);
  }

  private <T> T withAutosave(AutoSave mode, Work<T, SQLException> work) throws SQLException {
    AutoSave usual = postgres.getAutosave();
    postgres.setAutosave(mode);
    try {
      return work.run();
    } finally {
      postgres.setAutosave(usual);
    }
  }

  /**
   * Commits the open transaction, unless it has failed or written. Returns whether none is left.
   */
  public boolean commitUnlessWritten() throws SQLException {
    if (isOpen()) {
      try (ResultSet row =
          postgres.execSQLQuery("SELECT pg_catalog.txid_current_if_assigned() IS NULL")) {
        if (row.next() && row.getBoolean(1)) {
          commit();
        }
      }
    }
    return isIdle();
  }

  /** Commits whatever the autocommit mode is. */
  public void commit() throws SQLException {
    if (!isIdle()) {
      postgres.execSQLUpdate("COMMIT");
    }
  }

  /** Rolls back whatever the autocommit mode is. */
  public void rollBack() throws SQLException {
    if (!postgres.isClosed() && !isIdle()) {
      postgres.execSQLUpdate("ROLLBACK");
    }
  }
}
