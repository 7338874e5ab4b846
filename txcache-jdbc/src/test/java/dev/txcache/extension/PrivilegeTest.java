package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.txcache.SqlSupplier;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.extension.ReadReport;
import dev.txcache.internal.source.extension.Replies;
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
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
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

  private void administer(String ddl) throws SQLException {
    database.execute(ddl);
    app.outside();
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

  /** Each @ is the application's role, which reads through the role @_group. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          postgres | REVOKE @_group FROM @
          postgres | REVOKE @_readers FROM @_group
          postgres | ALTER ROLE @_owner NOBYPASSRLS
          here | REVOKE USAGE ON SCHEMA lib FROM PUBLIC
          here | REVOKE EXECUTE ON FUNCTION lib.same FROM PUBLIC
          here | REVOKE SELECT (v) ON secret FROM @_owner
          here | GRANT USAGE ON SCHEMA @ TO @_readers
          here | DROP OWNED BY @_readers
          postgres | DROP ROLE @_group
          """)
  void aChangeOfAccessShowsAndOthersCostNothing(String where, String ddl) throws SQLException {
    grant();
    database.execute(
        """
        CREATE ROLE @_readers; CREATE ROLE @_group IN ROLE @_readers ROLE @; CREATE ROLE @_owner BYPASSRLS;
        INSERT INTO secret VALUES (1); ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
        GRANT SELECT (v) ON secret TO @_owner;
        CREATE VIEW shown AS SELECT v FROM secret; ALTER VIEW shown OWNER TO @_owner;
        GRANT SELECT ON shown TO @_readers;
        CREATE SCHEMA lib; GRANT USAGE ON SCHEMA lib TO PUBLIC;
        CREATE FUNCTION lib.same(int) RETURNS int LANGUAGE sql AS 'SELECT $1';
        CREATE SCHEMA @; CREATE TABLE @.shown (v int)
        """
            .replace("@", role));
    Probe value = app.probe("SELECT lib.same(v) FROM shown").loads("1");
    Database postgres = database.cluster().admin();
    postgres.execute(
        "CREATE ROLE @_new IN ROLE @_group; ALTER ROLE @ CONNECTION LIMIT 50".replace("@", role));
    administer("GRANT USAGE ON SCHEMA lib, public TO " + role + "_new");
    value.hits("1");

    (where.equals("here") ? database : postgres).execute(ddl.replace("@", role));
    app.outside();
    if (ddl.contains("NOBYPASSRLS")) {
      assertThat(value.call()).isEmpty();
    } else {
      assertDenied(value::call);
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          INSERT INTO secret VALUES (1); GRANT SELECT (v) ON secret TO @ | SELECT 10 FROM secret | ALTER TABLE secret DROP v
          CREATE COLLATION lib.c FROM ucs_basic | SELECT min(v::text COLLATE lib.c) FROM open | REVOKE USAGE ON SCHEMA lib FROM @
          CREATE DOMAIN lib.d AS int; CREATE FUNCTION f(int) RETURNS int LANGUAGE sql AS 'SELECT $1::lib.d' | SELECT min(f(v)) FROM open | REVOKE USAGE ON SCHEMA lib FROM @
          CREATE ROLE @_group; CREATE ROLE @_owner IN ROLE @_group; CREATE FUNCTION f(int) RETURNS int RETURN $1; REVOKE ALL ON FUNCTION f FROM PUBLIC; GRANT ALL ON FUNCTION f TO @_group; CREATE AGGREGATE low(int) (sfunc = int4smaller, stype = int, finalfunc = f); ALTER AGGREGATE low(int) OWNER TO @_owner | SELECT low(v) FROM open | REVOKE @_group FROM @_owner
          CREATE FUNCTION lib.f() RETURNS int RETURN 10; CREATE ROLE @_x ROLE @; GRANT USAGE ON SCHEMA lib TO @_x; REVOKE USAGE ON SCHEMA lib FROM @ | SELECT lib.f() FROM open LIMIT 1 | REVOKE USAGE ON SCHEMA lib FROM @_x
          CREATE ROLE @_x; GRANT SELECT ON open TO @_x; CREATE FUNCTION f() RETURNS int SECURITY DEFINER LANGUAGE sql AS 'SELECT min(v) FROM open'; ALTER FUNCTION f OWNER TO @_x | SELECT f() | REVOKE SELECT ON open FROM @_x
          CREATE ROLE @_x; ALTER ROLE @ NOINHERIT; GRANT @_x TO @; CREATE FUNCTION g() RETURNS int RETURN 10; REVOKE ALL ON FUNCTION g FROM PUBLIC; GRANT ALL ON FUNCTION g TO @_x; CREATE FUNCTION f() RETURNS int SET role = @_x LANGUAGE plpgsql AS 'BEGIN RETURN g(); END' | SELECT f() FROM open LIMIT 1 | REVOKE ALL ON FUNCTION g FROM @_x
          INSERT INTO secret VALUES (10); GRANT SELECT ON secret TO pg_database_owner; DO $$BEGIN EXECUTE format('ALTER DATABASE %I OWNER TO @', current_database()); END$$ | SELECT v FROM secret | REVOKE SELECT ON secret FROM pg_database_owner
          """)
  void aPrivilegeThatTheQueryNeededUnseenShows(String setUp, String sql, String ddl)
      throws SQLException {
    grant();
    database.execute(
        ("CREATE SCHEMA lib; GRANT USAGE ON SCHEMA lib TO @; " + setUp).replace("@", role));
    Probe value = app.probe(sql).loads("10");
    administer(ddl.replace("@", role));
    assertDenied(value::call);
  }

  @Test
  void aMembershipThatGoesWithItsGrantorInAnotherDatabaseShows() throws SQLException {
    assumeTrue(
        database.majorVersion() >= 16, "memberships depend on their grantors from PostgreSQL 16");
    grant();
    database.execute(
        """
        CREATE ROLE @_readers; CREATE ROLE @_grantor; GRANT SELECT ON secret TO @_readers;
        GRANT @_readers TO @_grantor WITH ADMIN OPTION; GRANT @_readers TO @ GRANTED BY @_grantor
        """
            .replace("@", role));
    Probe count = app.probe("SELECT count(*) FROM secret").loads("0");
    database.cluster().admin().execute("DROP OWNED BY " + role + "_grantor");
    app.outside();
    assertDenied(count::call);
  }

  @Test
  void aNewMembershipShowsOnlyWhereItOpensRowsOrASchema() throws SQLException {
    grant();
    database.execute(
        """
        CREATE ROLE @_readers; GRANT SELECT ON secret TO @; INSERT INTO secret VALUES (1);
        ALTER TABLE secret ENABLE ROW LEVEL SECURITY;
        CREATE POLICY readers ON secret TO @_readers USING (true)
        """
            .replace("@", role));
    Probe open = app.probe("SELECT v FROM open WHERE id = 1").loads("10");
    Probe secret = app.probe("SELECT v FROM secret").loads("");
    administer("GRANT @_readers TO @".replace("@", role));
    open.hits("10");
    secret.loads("1");

    administer(
        """
        CREATE ROLE @_more; CREATE SCHEMA @; GRANT USAGE ON SCHEMA @ TO @_more;
        CREATE TABLE @.open AS SELECT 1 id, 11 v; GRANT SELECT ON @.open TO @
        """
            .replace("@", role));
    open.loads("10");
    administer("GRANT @_more TO @".replace("@", role));
    open.loads("11");
  }

  /** Each @ is the application's role. */
  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT | REVOKE @_group FROM @ | 20
          SELECT | DROP OWNED BY @_group; DROP ROLE @_group | 20
          GRANT SELECT ON open TO @_group | REVOKE SELECT ON open FROM @_group | 20
          GRANT ALL ON FUNCTION same TO @_group | REVOKE ALL ON FUNCTION same FROM @_group | 20
          GRANT SELECT ON open TO @_group; REVOKE ALL ON open FROM @ | REVOKE @_group FROM @ | 42501
          SELECT | REVOKE SELECT ON open FROM @ | 42501
          ALTER TABLE open ENABLE ROW LEVEL SECURITY; CREATE POLICY p ON open TO @_group USING (true) | REVOKE @_group FROM @ | 40001
          """)
  void aLostPrivilegeFailsATransactionOnlyIfItMatters(String setUp, String ddl, String outcome)
      throws SQLException {
    grant();
    database.execute(
        "CREATE ROLE @_group ROLE @".replace("@", role),
        "CREATE FUNCTION same(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'",
        setUp.replace("@", role));
    Probe value = app.probe("SELECT same(v) FROM open WHERE id = 1").loads("10");
    try (Connection connection = app.readOnly()) {
      value.hits("10");
      administer("UPDATE open SET v = v + 1; " + ddl.replace("@", role));
      String got;
      try {
        got = Sql.query(connection, "SELECT same(v) FROM open WHERE id = 2");
      } catch (SQLException e) {
        got = e.getSQLState();
      }
      assertThat(got).isEqualTo(outcome);
    }
  }

  @Test
  void aDatabasesOwnerIsAMemberOfItsRoleThereAlone() throws SQLException {
    grant();
    String give = "ALTER DATABASE " + database.name() + " OWNER TO ";
    database.execute("GRANT SELECT ON secret TO pg_database_owner", give + role);
    Probe count = app.probe("SELECT count(*) FROM secret").loads("0");
    administer(give + "postgres");
    assertDenied(count::call);
  }

  @Test
  void aPolicyAndItsFunctionShow() throws SQLException {
    grant();
    String allowed = "CREATE OR REPLACE FUNCTION allowed() RETURNS int IMMUTABLE LANGUAGE sql AS ";
    database.execute(
        allowed + "'SELECT 1'",
        "ALTER TABLE open ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY one ON open USING (id = allowed())");
    Probe values = app.probe("SELECT v FROM open ORDER BY v").loads("10");
    administer(allowed + "'SELECT 2'");
    values.loads("20");
    administer("CREATE POLICY every ON open FOR SELECT USING (true)");
    values.loads("10;20");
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
      long[] words =
          ((ReadSet.Tagged) ReadReport.last(connection.unwrap(PGConnection.class)).reads()).tags();
      return IntStream.range(0, words.length / 2)
          .mapToObj(i -> Long.toHexString(words[2 * i]))
          .toList();
    }
  }
}
