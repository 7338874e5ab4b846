package dev.txcache.internal.postgres;

import dev.txcache.internal.feed.Token;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.HexFormat;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.TransactionState;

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

  private final Connection pooled;
  private final BaseConnection postgres;
  private @Nullable String lastReport;
  private @Nullable String lastToken;

  private Backend(Connection pooled, BaseConnection postgres) {
    this.pooled = pooled;
    this.postgres = postgres;
    this.lastReport = postgres.getParameterStatus(READS);
    this.lastToken = postgres.getParameterStatus(TOKEN);
  }

  /** Returns null if the connection is not pgjdbc's. */
  public static @Nullable Backend of(Connection pooled) throws SQLException {
    return pooled.isWrapperFor(BaseConnection.class)
        ? new Backend(pooled, pooled.unwrap(BaseConnection.class))
        : null;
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

  public boolean enforcesReadOnly() {
    return postgres.hintReadOnly();
  }

  /** Returns false if binary transfer is forced, which breaks pgjdbc's joined statements. */
  public boolean canJoinStatements() {
    return postgres.getPrepareThreshold() >= 0;
  }

  /** Work that uses the connection. */
  @FunctionalInterface
  public interface Work<T, E extends Exception> {
    T run() throws SQLException, E;
  }

  /** Runs our own SQL, whose replies the application's {@code maxResultBuffer} is not meant for. */
  public <T, E extends Exception> T withoutResultLimit(Work<T, E> work) throws SQLException, E {
    PGStream stream = Streams.of(postgres);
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
    try (PreparedStatement statement =
        pooled.prepareStatement(join ? "BEGIN;" + EnterCall.SQL : EnterCall.SQL)) {
      call.bind(statement);
      if (!statement.execute()) {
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

  /** Adds changes to the open transaction, or commits them if there is none. */
  public void evict(long[] changes) throws SQLException {
    StringBuilder hex = new StringBuilder();
    for (long word : changes) {
      hex.append(HexFormat.of().toHexDigits(word));
    }
    postgres.execSQLQuery("SELECT txcache.evict(pg_catalog.decode('" + hex + "', 'hex'))").close();
  }

  /** Opens a transaction that keeps its first snapshot, for when there are no pins. */
  public void beginRepeatableRead() throws SQLException {
    try (Statement statement = pooled.createStatement()) {
      statement.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ");
    }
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
