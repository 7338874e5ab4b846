package dev.txcache.failover.internal.site;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.UUID;
import javax.sql.DataSource;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;

/**
 * Finds a pooler that lends one server session to several clients, and leaves their prepared
 * statements in it. pgjdbc gives those the same names on every connection, so one client could run
 * another's.
 */
public final class PoolerCheck {
  private static final String DUPLICATE_STATEMENT = "42P05";
  private static final String UNKNOWN_STATEMENT = "26000";

  private PoolerCheck() {}

  /** Returns false for a database that cannot be reached, too. */
  public static boolean mixesUpStatements(DataSource source) {
    try (Connection first = source.getConnection()) {
      PGConnection pgjdbc = first.unwrap(PGConnection.class);
      if (pgjdbc.getPrepareThreshold() == 0
          || isTrue(first, "pg_catalog.pg_backend_pid() = " + pgjdbc.getBackendPID())) {
        return false;
      }
      try (Connection second = source.getConnection()) {
        return seesStatementOf(second, first);
      }
    } catch (SQLException e) {
      return SqlStates.of(e).equals(DUPLICATE_STATEMENT)
          || SqlStates.of(e).equals(UNKNOWN_STATEMENT);
    }
  }

  /** A pooler that keeps track of statements gives them names of its own. */
  private static boolean seesStatementOf(Connection second, Connection first) throws SQLException {
    String mark = UUID.randomUUID().toString();
    try (PreparedStatement named = first.prepareStatement("SHOW server_version -- " + mark)) {
      named.unwrap(PGStatement.class).setPrepareThreshold(1);
      named.execute();
      SiteConnection.rollBack(first);
      return isTrue(
          second,
          "EXISTS (SELECT FROM pg_catalog.pg_prepared_statements WHERE name ~ '^S_' AND statement ~ '%s')"
              .formatted(mark));
    }
  }

  private static boolean isTrue(Connection connection, String condition) throws SQLException {
    try (Statement statement = connection.createStatement();
        ResultSet row = statement.executeQuery("SELECT " + condition)) {
      return row.next() && row.getBoolean(1);
    } finally {
      SiteConnection.rollBack(connection);
    }
  }
}
