package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.postgres.EnterCall;
import dev.txcache.internal.postgres.EnterReply;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/**
 * A query with the call that enters its pin in front, so that both take one round trip.
 *
 * <p>In autocommit mode the two share an implicit transaction. But once pgjdbc has had to ask the
 * server for a parameter's type, it may put a Sync between them, which would end that. Such a query
 * goes between BEGIN and COMMIT, which costs the server two more statements.
 */
final class Twin {
  private static final int MAX_UNTYPED = 4096;

  /** Hashes of queries that have had a parameter of no certain type. Lossy, and racy. */
  private static final int[] UNTYPED = new int[MAX_UNTYPED];

  private final Statement statement;
  private final Loan loan;
  private final boolean isBracketed;
  private final boolean autoCommit;

  /** Null if the statement is prepared. */
  private final @Nullable String sql;

  private @Nullable ResultSet rows;
  private long count = -1;

  private Twin(
      Statement statement,
      Loan loan,
      boolean autoCommit,
      boolean isBracketed,
      @Nullable String sql) {
    this.isBracketed = isBracketed;
    this.statement = statement;
    this.loan = loan;
    this.autoCommit = autoCommit;
    this.sql = sql;
  }

  static Twin prepared(Loan loan, String sql, boolean autoCommit) throws SQLException {
    boolean bracket = autoCommit && UNTYPED[slot(sql)] == sql.hashCode();
    return new Twin(
        loan.prepareForRetries(join(EnterCall.SQL, sql, bracket)), loan, autoCommit, bracket, null);
  }

  static Twin plain(Loan loan, String sql, boolean autoCommit) throws SQLException {
    return new Twin(
        requireNonNull(loan.physical()).createStatement(), loan, autoCommit, false, sql);
  }

  private static int slot(String sql) {
    return sql.hashCode() & (MAX_UNTYPED - 1);
  }

  /**
   * Returns whether it can take a parameter of no certain type. If not, the query's next twin will.
   */
  boolean takesUntyped(String query) {
    if (autoCommit && !isBracketed) {
      UNTYPED[slot(query)] = query.hashCode();
      return false;
    }
    return true;
  }

  private static String join(String enter, String sql, boolean bracket) {
    return bracket ? "BEGIN;" + enter + ";" + sql + "\n;COMMIT" : enter + ";" + sql;
  }

  Statement statement() {
    return statement;
  }

  /** Returns whether the caller could not tell this from the original. */
  boolean canStandIn(Statement original, boolean autoCommitNow) throws SQLException {
    return autoCommitNow == autoCommit
        && original.getResultSetType() == ResultSet.TYPE_FORWARD_ONLY
        && original.getResultSetConcurrency() == ResultSet.CONCUR_READ_ONLY
        && original.getResultSetHoldability() == statement.getResultSetHoldability()
        && original.getMaxFieldSize() == 0
        && !original.isCloseOnCompletion();
  }

  EnterReply run(Statement original, EnterCall call) throws SQLException {
    statement.setQueryTimeout(original.getQueryTimeout());
    statement.setMaxRows(original.getMaxRows());
    statement.setFetchSize(original.getFetchSize());
    if (sql == null) {
      if (!autoCommit) {
        KnownPools.markDirty(requireNonNull(loan.physical()));
      }
      call.bind((PreparedStatement) statement);
      ((PreparedStatement) statement).execute();
    } else {
      statement.execute(join(call.literalSql(), sql, false));
    }
    if (isBracketed) {
      statement.getMoreResults();
    }
    EnterReply reply = EnterReply.read(statement.getResultSet());
    statement.getMoreResults();
    rows = statement.getResultSet();
    count = statement.getUpdateCount();
    return reply;
  }

  @Nullable ResultSet rows() {
    return rows;
  }

  long count() {
    return count;
  }

  void close() throws SQLException {
    loan.close(statement);
  }

  /** Moves past the query's only result. */
  void skipResult(boolean close) throws SQLException {
    if (close && rows != null) {
      rows.close();
    }
    rows = null;
    count = -1;
  }
}
