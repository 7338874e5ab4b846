package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Commands that need a database to themselves, run by an owner who is no superuser. */
class DatabaseCommandTest {
  private static final Database ADMIN = Cluster.shared().admin();
  private static final Database OWNER = ADMIN.as("landlord");

  private final Database database = Cluster.shared().database("let");
  private App app;
  private Probe value;

  @BeforeAll
  static void createOwner() {
    ADMIN.execute(
        "CREATE ROLE landlord LOGIN CREATEDB PASSWORD 'landlord'",
        "SET allow_in_place_tablespaces = on",
        "CREATE TABLESPACE annex OWNER landlord LOCATION ''");
  }

  @AfterAll
  static void dropOwner() {
    ADMIN.execute("DROP TABLESPACE annex", "DROP ROLE landlord");
  }

  @BeforeEach
  void startApplication() throws SQLException {
    OWNER.execute("CREATE DATABASE let");
    database.execute("GRANT EXECUTE ON FUNCTION txcache.feed TO landlord");
    database.as("landlord").execute("CREATE TABLE t AS SELECT 1 v");
    app = new App(database.as("landlord"));
    value = app.probe("SELECT v FROM t").loads("1");
    Polls.soon()
        .until(() -> database.query("SELECT holder_pid IS NULL FROM txcache.status()").equals("f"));
  }

  @AfterEach
  void dropDatabases() {
    app.close();
    ADMIN.execute(
        "DROP DATABASE IF EXISTS let WITH (FORCE)", "DROP DATABASE IF EXISTS other WITH (FORCE)");
  }

  @Test
  void aForcedDropEndsTheHolder() {
    String holder = database.query("SELECT holder_pid FROM txcache.status()");
    OWNER.execute("DROP DATABASE let WITH (FORCE)");
    Polls.soon()
        .until(() -> ADMIN.query("SELECT pid FROM pg_stat_get_activity(" + holder + ")").isEmpty());
    assertThat(ADMIN.query("SELECT count(*) FROM pg_database WHERE datname = 'let'"))
        .isEqualTo("0");
  }

  @Test
  void theOwnerCanEndEverySessionThatIsListed() {
    assertThat(
            OWNER.query(
                "SELECT count(pg_terminate_backend(pid)) > 0 FROM pg_stat_activity"
                    + " WHERE datname = 'let' AND coalesce(application_name, '') NOT LIKE 'PostgreSQL%'"))
        .isEqualTo("t");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER DATABASE let RENAME TO other; ALTER DATABASE other RENAME TO let",
        "ALTER DATABASE let SET TABLESPACE annex",
        "CREATE DATABASE other TEMPLATE let"
      })
  void theFeedMakesWayIfTheApplicationHasNoSession(String commands) throws SQLException {
    app.pool.getHikariPoolMXBean().softEvictConnections();
    OWNER.execute(commands.split(";", -1));

    database.execute("UPDATE t SET v = 2");
    Polls.soon().untilAsserted(() -> value.hits("2"));
  }

  @Test
  void aCommandThatFailsCostsNoPin() throws SQLException {
    try (Connection reader = app.readOnly();
        Connection visitor = database.connect()) {
      value.hits("1");
      app.outside("UPDATE t SET v = 2");
      assertThatThrownBy(() -> OWNER.execute("DROP DATABASE let WITH (FORCE)"))
          .hasMessageMatching("(?s).*(superuser|permission denied).*");
      Sql.execute(visitor, "VACUUM t");
      assertThat(Sql.query(reader, "SELECT sum(v) FROM t")).isEqualTo("1");
    }
  }
}
