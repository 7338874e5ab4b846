package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Sessions share entries only if they differ in nothing but settings known to be harmless. */
class SessionSettingsTest {
  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 50 AS v");

  private Connection session;

  @FunctionalInterface
  private interface Checks {
    void run() throws SQLException;
  }

  private Probe probe(String sql) {
    return app.probe(() -> Sql.query(session, sql));
  }

  /** Runs in a read-only transaction of a session that has run these statements. */
  private void after(String statements, Checks checks) throws SQLException {
    try (Connection connection = app.source.getConnection()) {
      session = connection;
      Sql.execute(connection, "SELECT 1;" + statements);
      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      checks.run();
      connection.setAutoCommit(true);
      connection.setReadOnly(false);
      Sql.execute(connection, "RESET ALL");
    }
  }

  /** The same in a new session, which has loaded no library. */
  private void inNewSession(String statements, Checks checks) throws SQLException {
    app.pool.getConnection().close();
    app.pool.getHikariPoolMXBean().softEvictConnections();
    after(statements, checks);
  }

  @Test
  void timeZoneAbbreviationsSeparate() throws SQLException {
    Probe hour =
        probe(
            "SELECT extract(hour FROM make_timestamptz(2020, 1, 1, 12, 0, 0, 'IST') AT TIME ZONE 'UTC')"
                + " FROM t");
    after("", () -> hour.loads("10"));
    after("SET timezone_abbreviations = 'India'", () -> hour.loads("6"));
    after("", () -> hour.hits("10"));
  }

  @Test
  void anySettingThatIsNotKnownToBeHarmlessSeparates() throws SQLException {
    Probe value = probe("SELECT v FROM t");
    after("", () -> value.loads("50"));
    for (String setting :
        List.of(
            "gin_fuzzy_search_limit = 1",
            "gin_fuzzy_search_limit = 2",
            "enable_indexscan = off",
            "cpu_tuple_cost = 0.0100000001",
            "backslash_quote = off",
            "hnsw.ef_search = 200",
            "plpgsql.variable_conflict = use_column")) {
      after("SET " + setting, () -> value.loads("50"));
    }
  }

  @Test
  void harmlessSettingsShare() throws SQLException {
    Probe value = probe("SELECT v FROM t");
    after("", () -> value.loads("50"));
    for (String statement :
        List.of(
            "SET application_name = other",
            "SET statement_timeout = '1min'; SET lock_timeout = '1min'",
            "SET work_mem = '9MB'; SET jit = off",
            "SET synchronous_commit = off; SET log_min_duration_statement = 9999",
            "SET client_min_messages = error",
            // As Flyway leaves a connection.
            "SET ROLE postgres",
            "SET intervalstyle = postgres; SET gin_fuzzy_search_limit = 0",
            "SET app.request_id = '17'",
            "LOAD 'auto_explain'; SET auto_explain.log_min_duration = 9999",
            "DO $$ BEGIN END $$")) {
      after(statement, () -> value.hits("50"));
    }
  }

  @Test
  void aSettingCountsBeforeItsLibraryIsLoaded() throws SQLException {
    app.database.execute(
        "CREATE EXTENSION pg_trgm",
        "CREATE FUNCTION alike(text, text) RETURNS bool IMMUTABLE LANGUAGE c"
            + " AS '$libdir/pg_trgm', 'similarity_op'");
    Probe alike = probe("SELECT alike('word' || v, 'word51') FROM t");
    inNewSession("SET pg_trgm.similarity_threshold = 0.9", () -> alike.loads("f"));
    inNewSession("", () -> alike.loads("t"));
    inNewSession("SET pg_trgm.similarity_threshold = 0.9", () -> alike.hits("f"));
  }

  /** The server can learn whose the setting is only when some session loads the library. */
  @Test
  void soDoesOneThatIsNotNamedAfterItsLibrary() throws SQLException {
    app.database.execute(
        "CREATE FUNCTION search_depth(int) RETURNS int IMMUTABLE LANGUAGE c AS '%s'"
            .formatted(Cluster.shared().library("own_setting")));
    Probe depth = probe("SELECT search_depth(v) FROM t");
    try (Connection early = app.source.getConnection()) {
      Sql.execute(early, "SET approximate.depth = 7");
      for (int i = 0; i < 2; i++) {
        after("", () -> assertThat(depth.call()).isEqualTo("1"));
      }
      after("", () -> depth.hits("1"));

      session = early;
      early.setReadOnly(true);
      early.setAutoCommit(false);
      assertThat(depth.call()).isEqualTo("7");
    }
    Map<String, String> depths = Map.of("SET approximate.depth = 9", "9", "", "1");
    for (Map.Entry<String, String> each : depths.entrySet()) {
      inNewSession(each.getKey(), () -> assertThat(depth.call()).isEqualTo(each.getValue()));
      inNewSession(each.getKey(), () -> depth.hits(each.getValue()));
    }
  }

  @Test
  void aReloadInvalidatesIfItChangesASettingThatMatters() throws SQLException {
    Probe days = app.probe("SELECT make_interval(days => v)::text FROM t").loads("50 days");
    try {
      reload("SET log_min_duration_statement = 99999", "log_min_duration_statement", "99999ms");
      days.hits("50 days");
      reload("SET intervalstyle = iso_8601", "intervalstyle", "iso_8601");
      Polls.soon().until(() -> days.call().equals("P50D"));
      Polls.soon().untilAsserted(() -> days.hits("P50D"));
    } finally {
      app.database.execute("ALTER SYSTEM RESET log_min_duration_statement");
      reload("RESET intervalstyle", "intervalstyle", "postgres");
    }
    Polls.soon().until(() -> days.call().equals("50 days"));
  }

  @Test
  void aNewDefaultThatMattersShowsOnceThePoolHasReplacedItsSessions() throws SQLException {
    String alter = "ALTER DATABASE " + app.database.name() + " SET ";
    Probe days = app.probe("SELECT make_interval(days => v)::text FROM t").loads("50 days");
    app.outside(alter + "statement_timeout = '1min'", alter + "app.region = north");
    replaceSession();
    days.hits("50 days");

    app.outside("UPDATE t SET v = 51");
    days.loads("51 days");
    app.outside(alter + "intervalstyle = iso_8601");
    days.hits("51 days");
    replaceSession();
    assertThat(days.call()).isEqualTo("P51D");
    Polls.soon().untilAsserted(() -> days.hits("P51D"));
  }

  /** Goes round TxCache, as the pool's own upkeep does. */
  private void replaceSession() throws SQLException {
    String others =
        "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"
            + " AND backend_type = 'client backend' AND pid <> pg_backend_pid()"
            + " AND query NOT LIKE '%txcache.feed%'";
    app.pool.getHikariPoolMXBean().softEvictConnections();
    Polls.soon().until(() -> app.database.query(others).isEmpty());
    app.outside();
  }

  private void reload(String change, String name, String value) throws SQLException {
    app.database.execute("ALTER SYSTEM " + change, "SELECT pg_reload_conf()");
    Polls.soon().until(() -> app.database.query("SHOW " + name).equals(value));
    app.outside();
  }
}
