package dev.txcache.harness.engine;

import java.io.IOException;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.postgresql.Driver;

/** The user's own database. Each place is a new schema, which is dropped at the end. */
public final class UsersServer implements Server {
  /**
   * For each client, in the pools of all the contenders; and as many again for feeds and
   * statistics.
   */
  private static final int CONNECTIONS = 13;

  private final String url;
  private final String prefix =
      "txcache_bench_"
          + Long.toString(System.currentTimeMillis(), 36)
          + "_"
          + ProcessHandle.current().pid()
          + "_";
  private final List<String> schemas = new ArrayList<>();
  private boolean isClosed;

  public UsersServer(String url, int clients) {
    this.url = url;
    check(url);
    requireConnections(clients);
    Runtime.getRuntime().addShutdownHook(new Thread(this::close));
  }

  /**
   * Throws unless the URL leads to a database that has the extension, and in which its role can
   * make a schema.
   */
  public static void check(String url) {
    if (Driver.parseURL(url, null) == null) {
      throw new IllegalArgumentException(
          "--database takes a URL such as 'jdbc:postgresql://localhost/app?user=app'.");
    }
    try {
      Sql.execute(url);
    } catch (SQLException e) {
      throw new IllegalArgumentException("Cannot connect to --database: " + e.getMessage(), e);
    }
    if (Sql.query(
        url,
        Boolean.class,
        "SELECT NOT EXISTS (SELECT FROM pg_extension WHERE extname = 'txcache')")) {
      throw new IllegalArgumentException(
          "--database lacks the txcache extension. ./txcache doctor URL says how to install it.");
    }
    if (!Sql.query(
        url, Boolean.class, "SELECT has_database_privilege(current_database(), 'CREATE')")) {
      throw new IllegalArgumentException(
          "The role cannot make a schema. Run: "
              + Sql.query(
                  url,
                  String.class,
                  "SELECT format('GRANT CREATE ON DATABASE %I TO %I', current_database(), current_user)"));
    }
  }

  private void requireConnections(int clients) {
    int free =
        Sql.query(
            url,
            Integer.class,
            """
        SELECT current_setting('max_connections')::int - current_setting('superuser_reserved_connections')::int - count(*)::int
        FROM pg_stat_activity WHERE datid IS NOT NULL
        """);
    if (free < CONNECTIONS * (clients + 1)) {
      throw new IllegalArgumentException(
          "%d clients need up to %d connections, and the server has %d free. Raise its max_connections%s."
              .formatted(
                  clients,
                  CONNECTIONS * (clients + 1),
                  free,
                  free < 2 * CONNECTIONS ? "" : ", or give --clients " + (free / CONNECTIONS - 1)));
    }
  }

  @Override
  public String url() {
    return url;
  }

  @Override
  public synchronized String create() throws SQLException {
    if (isClosed) {
      throw new SQLException("The benchmark has been stopped.");
    }
    String schema = prefix + schemas.size();
    Sql.execute(url, "CREATE SCHEMA " + schema);
    schemas.add(schema);
    return inSchema(url, schema) + "&ApplicationName=" + prefix;
  }

  /** The last of a repeated parameter holds. */
  public static String inSchema(String url, String schema) {
    return url + (url.contains("?") ? "&" : "?") + "currentSchema=" + schema;
  }

  @Override
  public String copyOf(DataSet data) throws IOException, SQLException {
    String place = create();
    data.load(place);
    return place;
  }

  /** After an interrupt its own sessions still hold locks, so they are ended first. */
  @Override
  public synchronized void close() {
    if (!isClosed && !schemas.isEmpty()) {
      String drop = "DROP SCHEMA " + String.join(", ", schemas) + " CASCADE";
      for (int attempt = 1; !isClosed; attempt++) {
        try {
          Sql.execute(
              url,
              "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE application_name = '"
                  + prefix
                  + "'",
              "SET lock_timeout = '5s'",
              drop);
          isClosed = true;
        } catch (SQLException e) {
          isClosed = attempt == 5;
          if (isClosed) {
            System.err.println("Could not clean up: " + e.getMessage() + "\nRun: " + drop);
          }
        }
      }
    }
    isClosed = true;
  }
}
