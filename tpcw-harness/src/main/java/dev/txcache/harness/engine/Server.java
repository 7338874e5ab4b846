package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/**
 * A PostgreSQL in which an experiment can make places for its data. A place is known by its URL.
 */
public interface Server extends AutoCloseable {
  /** Fills a place, in the same way each time. */
  @FunctionalInterface
  interface DataSet {
    void load(String url) throws IOException, SQLException;
  }

  String url();

  /** Returns an empty place. */
  String create() throws SQLException;

  /** Returns a place with its own copy of the data. */
  String copyOf(DataSet data) throws IOException, SQLException;

  @Override
  void close() throws IOException, SQLException;

  /** Returns what a reader needs to know of where a benchmark ran. */
  default String describe() throws IOException, SQLException {
    return describe(url());
  }

  static String describe(String url) throws IOException, SQLException {
    String model =
        Files.readAllLines(Path.of("/proc/cpuinfo")).stream()
            .filter(line -> line.startsWith("model name"))
            .map(line -> line.replaceFirst(".*: ", ""))
            .findFirst()
            .orElse(System.getProperty("os.arch"));
    return "%d processors (%s), Java %s, PostgreSQL %s %s"
        .formatted(
            Runtime.getRuntime().availableProcessors(),
            model,
            System.getProperty("java.version"),
            query(
                url, String.class, "SELECT split_part(current_setting('server_version'), ' ', 1)"),
            postmaster(url).isPresent() ? "on the same machine" : "elsewhere");
  }

  /** Returns the server's first process, if it can be seen from here. */
  static Optional<ProcessHandle> postmaster(String url) throws IOException, SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement();
        ResultSet own = statement.executeQuery("SELECT pg_backend_pid(), inet_client_port()")) {
      own.next();
      // Another process may have the same number here; a backend's title holds its client's port.
      Path title = Path.of("/proc", own.getString(1), "cmdline");
      return Files.isReadable(title)
              && new String(Files.readAllBytes(title), UTF_8).contains("(" + own.getInt(2) + ")")
          ? ProcessHandle.of(own.getLong(1)).flatMap(ProcessHandle::parent)
          : Optional.empty();
    }
  }

  static void execute(String url, String... statements) throws SQLException {
    try (Connection connection = DriverManager.getConnection(url);
        Statement statement = connection.createStatement()) {
      for (String sql : statements) {
        statement.execute(sql);
      }
    }
  }

  static <T> T query(String url, Class<T> type, String sql) {
    return JdbcClient.create(new DriverManagerDataSource(url)).sql(sql).query(type).single();
  }

  static HikariDataSource pool(String url, int size) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(size);
    return pool;
  }
}
