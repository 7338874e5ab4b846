package dev.txcache.internal.postgres;

import dev.txcache.internal.feed.Token;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.TransactionState;
import org.postgresql.jdbc.AutoSave;

/**
 * The PostgreSQL end of a borrowed connection, and the messages that the extension sends along with
 * its replies. Not thread-safe.
 *
 * <p>pgjdbc keeps the last message of each name, as a new string, so identity tells what is new.
 */
@SuppressWarnings("ReferenceEquality")
public final class Backend {
  private static final String READS = "txcache.reads";
  private static final String TOKEN = "txcache.token";
  private static final String SCOPE = "txcache.scope";

  private final BaseConnection postgres;

  /** Found at once, since mip-failover wraps pgjdbc's executor while it runs a request. */
  private final PGStream stream;

  private @Nullable String lastReport;
  private @Nullable String lastToken;

  private Backend(BaseConnection postgres) {
    this.postgres = postgres;
    this.stream = Streams.of(postgres);
    this.lastReport = postgres.getParameterStatus(READS);
    this.lastToken = postgres.getParameterStatus(TOKEN);
  }

  /** Returns null if the connection is not pgjdbc's. */
  public static @Nullable Backend of(Connection pooled) throws SQLException {
    return pooled.isWrapperFor(BaseConnection.class)
        ? new Backend(pooled.unwrap(BaseConnection.class))
        : null;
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

  /** Returns whether pgjdbc sends a string as varchar, rather than leave its type to the server. */
  public boolean typesStrings() {
    return postgres.getStringVarcharFlag();
  }

  /** Returns whether pgjdbc keeps a transaction open past a statement that fails. */
  public boolean survivesErrors() {
    return postgres.getAutosave() == AutoSave.ALWAYS;
  }

  /** Returns whether the server refuses all but a rollback. */
  public boolean hasFailed() {
    return postgres.getTransactionState() == TransactionState.FAILED;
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

  /** Returns the scope as of the last commit, or zero if the backend has yet to see an era. */
  public long scope() {
    String scope = postgres.getParameterStatus(SCOPE);
    return scope == null ? 0 : HexFormat.fromHexDigitsToLong(scope);
  }

  /** Returns the same, asking the server if it has not told. */
  public long askScope() throws SQLException {
    if (scope() == 0 && isIdle()) {
      postgres
          .execSQLQuery("SELECT pg_catalog.current_setting('txcache.resend_scope', true)")
          .close();
    }
    return scope();
  }

  /**
   * Returns the scope of the next statement, or zero in a transaction, which may have changed it.
   */
  public long askScopeIfIdle() throws SQLException {
    return isIdle() ? askScope() : 0;
  }

  public boolean hasSentToken() {
    return lastToken != null;
  }

  /** Returns the last report, unless it has been returned before. */
  public @Nullable Report newReport() {
    String report = postgres.getParameterStatus(READS);
    if (report == null || report == lastReport) {
      return null;
    }
    lastReport = report;
    return Report.last(postgres);
  }

  /** Returns the last commit's token, unless it has been returned before. */
  public @Nullable Token newToken() {
    String token = postgres.getParameterStatus(TOKEN);
    if (token == null || token == lastToken) {
      return null;
    }
    lastToken = token;
    int space = token.indexOf(' ');
    return new Token(
        HexFormat.fromHexDigitsToLong(token, 0, space),
        HexFormat.fromHexDigitsToLong(token, space + 1, token.lastIndexOf(' ')));
  }

  /** Enters a pin in a round trip of its own, first opening a transaction if asked. */
  public EnterReply enter(EnterCall call, boolean begin) throws SQLException {
    boolean wasIdle = isIdle();
    boolean join = begin && canJoinStatements();
    if (begin && !join) {
      postgres.execSQLUpdate("BEGIN");
    }
    // Not prepared, since a stale statement would abort a transaction that is not ours to repeat.
    try (Statement statement = postgres.createStatement()) {
      if (!withoutResultLimit(
          () -> statement.execute((join ? "BEGIN;" : "") + call.literalSql()))) {
        statement.getMoreResults();
      }
      return EnterReply.read(statement.getResultSet());
    } catch (SQLException e) {
      String refusal = ExtensionErrors.refusal(e);
      if (refusal == null || !wasIdle) {
        throw e;
      }
      rollBack();
      return EnterReply.refused(refusal);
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

  /** Runs a statement in a transaction so that pgjdbc prepares it anew if DDL has made it stale. */
  public <T> T healingStaleStatement(Work<T, SQLException> statement) throws SQLException {
    return withAutosave(survivesErrors() ? AutoSave.ALWAYS : AutoSave.CONSERVATIVE, statement);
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
