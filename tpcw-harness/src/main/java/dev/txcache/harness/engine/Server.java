package dev.txcache.harness.engine;

import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;

/** The PostgreSQL that the launcher has started, by the URL of its {@code postgres} database. */
public record Server(String url) {
  /** Creates a database, and returns its URL. */
  public String createDatabase(String name, String template) throws SQLException {
    execute(url, "CREATE DATABASE " + name + " TEMPLATE " + template);
    return url.replace("/postgres?", "/" + name + "?");
  }

  /** Returns what a reader needs to know of where a benchmark ran. */
  public String describe() throws SQLException {
    try (Connection connection = DriverManager.getConnection(url)) {
      return "%d processors (%s), Java %s, PostgreSQL %s on loopback"
          .formatted(
              Runtime.getRuntime().availableProcessors(),
              System.getProperty("os.arch"),
              System.getProperty("java.version"),
              connection.getMetaData().getDatabaseProductVersion().split(" ", 2)[0]);
    }
  }

  public static void execute(String url, String... statements) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }
}
