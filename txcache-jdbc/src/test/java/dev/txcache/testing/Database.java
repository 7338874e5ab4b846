package dev.txcache.testing;

import com.zaxxer.hikari.HikariDataSource;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;

/** A database as an outsider reaches it: through plain pgjdbc, unseen by any cache. */
public record Database(Cluster cluster, String name, String url) implements AutoCloseable {

  public int port() {
    return URI.create(url.substring("jdbc:".length())).getPort();
  }

  /** Returns its URL by way of a relay or a pooler on another port. */
  public String urlThrough(int otherPort) {
    return url.replaceFirst(":\\d+/", ":" + otherPort + "/");
  }

  public Connection connect() throws SQLException {
    return DriverManager.getConnection(url);
  }

  /** Returns the same database for a role whose password is its name. */
  public Database as(String role) {
    return new Database(
        cluster, name, url.substring(0, url.indexOf('?')) + "?user=" + role + "&password=" + role);
  }

  /** Runs each statement in autocommit mode, all on one connection. */
  public void execute(String... statements) {
    try (Connection connection = connect()) {
      Sql.execute(connection, statements);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public String query(String sql) {
    try (Connection connection = connect()) {
      return Sql.query(connection, sql);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  public int majorVersion() {
    return Integer.parseInt(query("SHOW server_version_num")) / 10_000;
  }

  public HikariDataSource pool(int size) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(size);
    pool.setMinimumIdle(0);
    pool.setConnectionTimeout(5000);
    return pool;
  }

  @Override
  public void close() {
    cluster.admin().execute("DROP DATABASE " + name + " WITH (FORCE)");
  }
}
