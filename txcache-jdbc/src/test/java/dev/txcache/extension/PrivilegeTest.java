package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.txcache.SqlSupplier;
import dev.txcache.internal.postgres.Replies;
import dev.txcache.internal.postgres.Report;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.postgresql.PGConnection;

/** Who may use the extension, and what it shows them. */
class PrivilegeTest {
  private static final AtomicInteger ROLES = new AtomicInteger();

  private final String role = "role_" + ROLES.incrementAndGet();
  private final Database database = Cluster.shared().newDatabase();
  private final App app = new App(database.as(role));

  @BeforeEach
  void createRole() {
    database.execute(
        "CREATE ROLE " + role + " LOGIN PASSWORD '" + role + "'",
        "CREATE TABLE open (id int, v int, owner name)",
        "CREATE TABLE secret (v int)",
        "INSERT INTO open VALUES (1, 10, '" + role + "'), (2, 20, 'postgres')",
        "GRANT SELECT, UPDATE ON open TO " + role);
  }

  @AfterEach
  void dropDatabase() {
    app.close();
    database.close();
  }

  private void grant() {
    database.execute("GRANT EXECUTE ON FUNCTION txcache.feed TO " + role);
  }

  private static void assertDenied(SqlSupplier<?> action) {
    assertThatThrownBy(action::get).hasMessageContaining("permission denied");
  }

  @Test
  void withoutTheGrantNothingIsCachedUntilItIsGiven() throws SQLException {
    Probe value = app.probe("SELECT v FROM open WHERE id = 1").misses("10").misses("10");
    assertThat(app.cache.problem().orElseThrow())
        .contains("GRANT EXECUTE ON FUNCTION txcache.feed");
    assertDenied(() -> Sql.query(app.pool, "SELECT txcache.feed(1, 1, 0, 0, 0)"));
    assertThat(Sql.query(app.pool, "SELECT txcache.enter(1, 0, 0, 0, true)"))
        .isEqualTo("\\x%02x03".formatted(Replies.VERSION));

    grant();
    await().untilAsserted(() -> value.hits("10"));
    Sql.execute(app.source, "UPDATE open SET v = 11");
    value.loads("11");
  }

  @Test
  void aPinnedQueryHasItsCallersPrivileges() throws SQLException {
    grant();
    assertDenied(app.probe("SELECT v FROM secret")::call);
    Probe value = app.probe("SELECT v FROM open WHERE id = 1").loads("10");
    database.execute("REVOKE SELECT ON open FROM " + role);
    assertDenied(() -> App.NOW.get(value::call));
  }

  @Test
  void rowSecurityDependsOnColumnsThatTheQueryDoesNotName() throws SQLException {
    grant();
    database.execute(
        "ALTER TABLE open ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY own ON open USING (owner = current_user)");
    Probe values = app.probe("SELECT v FROM open").loads("10");
    database.execute("UPDATE open SET owner = 'postgres'");
    assertThat(App.NOW.get(values::call)).isEmpty();
  }

  @Test
  void eachRoleHasItsOwnEntries() throws SQLException {
    database.execute(
        "ALTER TABLE open ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY own ON open USING (owner = current_user)");
    try (App admin = new App(database);
        Connection connection = admin.source.getConnection()) {
      Probe values = admin.probe(() -> Sql.query(connection, "SELECT v FROM open ORDER BY v"));
      values.loads("10;20");
      Sql.execute(connection, "SET ROLE " + role);
      assertThat(values.call()).isEqualTo("10");
      values.hits("10");
      Sql.execute(connection, "RESET ROLE");
      values.hits("10;20");
    }
  }

  @Test
  void tagsOfValuesAreKeyedByASecretOfTheServer() throws SQLException {
    try (Cluster cluster = new Cluster().start()) {
      cluster.admin().execute("CREATE TABLE t (id int PRIMARY KEY)");
      List<String> first = tagsOfAValue(cluster.admin());
      assertThat(tagsOfAValue(cluster.admin())).isNotEmpty().isEqualTo(first);
      cluster.stop();
      cluster.start();
      assertThat(tagsOfAValue(cluster.admin()))
          .hasSameSizeAs(first)
          .doesNotContainAnyElementsOf(first);
    }
  }

  private static List<String> tagsOfAValue(Database database) throws SQLException {
    List<String> common = tagsOfALookUp(database, 2);
    return tagsOfALookUp(database, 1).stream().filter(tag -> !common.contains(tag)).toList();
  }

  private static List<String> tagsOfALookUp(Database database, int id) throws SQLException {
    try (Connection connection = database.connect()) {
      Sql.execute(
          connection,
          "SELECT txcache.feed(" + Replies.VERSION + ", 1, 0, 0, 0)",
          "BEGIN",
          "SELECT txcache.enter(1, 0, 0, 0, true)",
          "SELECT id FROM t WHERE id = " + id);
      long[] words = Report.last(connection.unwrap(PGConnection.class)).tags();
      return IntStream.range(0, words.length / 2)
          .mapToObj(i -> Long.toHexString(words[2 * i]))
          .toList();
    }
  }
}
