package dev.txcache.harness.engine;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Optional;

/** What can be known of where a database runs. */
public final class Machine {
  private Machine() {}

  public static String describe(String url) throws IOException, SQLException {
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
            Sql.query(
                url, String.class, "SELECT split_part(current_setting('server_version'), ' ', 1)"),
            postmaster(url).isPresent() ? "on the same machine" : "elsewhere");
  }

  /** Returns the server's first process, if it can be seen from here. */
  public static Optional<ProcessHandle> postmaster(String url) throws IOException, SQLException {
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
}
