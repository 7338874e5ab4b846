package dev.txcache.testing;

import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;
import javax.sql.DataSource;

/** SQL in one line. Results come as text: columns joined by commas, rows by semicolons. */
public final class Sql {
  private Sql() {}

  public static void execute(Connection connection, String... statements) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  public static void execute(DataSource source, String... statements) throws SQLException {
    try (Connection connection = source.getConnection()) {
      execute(connection, statements);
    }
  }

  public static String query(Connection connection, String sql, Object... parameters)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      for (int i = 0; i < parameters.length; i++) {
        statement.setObject(i + 1, parameters[i]);
      }
      return text(statement.executeQuery());
    }
  }

  public static String query(DataSource source, String sql, Object... parameters)
      throws SQLException {
    try (Connection connection = source.getConnection()) {
      return query(connection, sql, parameters);
    }
  }

  public static String text(ResultSet rows) throws SQLException {
    StringJoiner all = new StringJoiner(";");
    while (rows.next()) {
      StringJoiner row = new StringJoiner(",");
      for (int i = 1; i <= rows.getMetaData().getColumnCount(); i++) {
        row.add(rows.getString(i));
      }
      all.add(row.toString());
    }
    return all.toString();
  }
}
