package dev.txcache.extension;

import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL beside a transaction that cannot move, because a row that it has read has changed. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class MigrationTest {
  private static final String READ =
      "SELECT count(*), max(g(t.v)), max(t.m) FROM t JOIN u ON u.id = t.id WHERE t.id = ?";

  private final App app = App.with();

  @BeforeEach
  void startAfresh() throws SQLException {
    app.outside(
        """
        DROP SCHEMA IF EXISTS public, other CASCADE; CREATE SCHEMA public;
        CREATE TYPE mood AS ENUM ('sad');
        CREATE TABLE t (id int, v int, m mood, spare varchar(5) CONSTRAINT short CHECK (spare <> ''));
        INSERT INTO t VALUES (1, 10, 'sad'); CREATE INDEX old ON t (spare);
        CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1);
        CREATE TABLE busy AS SELECT 1 n; CREATE TABLE unread (n int); GRANT ALL ON unread TO PUBLIC;
        CREATE FUNCTION g(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN $1; END';
        CREATE FUNCTION uncalled() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NEW; END'
        """);
  }

  @AfterAll
  void dropDatabase() {
    app.afterEach(null);
  }

  private Connection stuckTransaction() throws SQLException {
    Probe busy = app.probe("SELECT n FROM busy").loads("1");
    Connection connection = app.readOnly();
    busy.hits("1");
    app.outside("UPDATE busy SET n = 2");
    return connection;
  }

  private void assertHarmless(String... ddl) throws SQLException {
    Probe value = app.probe(READ, 1).loads("1,10,sad");
    try (Connection connection = stuckTransaction()) {
      app.outside(ddl);
      assertThat(Sql.query(connection, READ, 1)).isEqualTo("1,10,sad");
      assertThat(Sql.query(connection, "SELECT n FROM busy")).isEqualTo("1");
    }
    value.hits("1,10,sad");
    app.outside("UPDATE t SET v = 11");
    value.loads("1,11,sad");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE ROLE migrated; GRANT USAGE ON SCHEMA public TO migrated; GRANT SELECT ON t TO migrated",
        "CREATE SCHEMA other; CREATE TABLE other.t (id int); GRANT ALL ON SCHEMA other TO PUBLIC",
        "CREATE TYPE pair AS (a int, b mood); CREATE DOMAIN positive AS int CHECK (VALUE > 0)",
        "CREATE FUNCTION fresh(mood) RETURNS int LANGUAGE sql AS 'SELECT 1'; DROP FUNCTION uncalled",
        "CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN $1; END'",
        "CREATE TABLE history (id serial PRIMARY KEY, u int REFERENCES u); CREATE VIEW w AS TABLE t",
        "COMMENT ON TABLE t IS 'x'; COMMENT ON FUNCTION g IS 'y'; CREATE STATISTICS s ON id, v FROM t",
        "REVOKE ALL ON unread FROM PUBLIC; ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC",
        "GRANT ALL ON ALL TABLES IN SCHEMA public TO PUBLIC; GRANT ALL ON FUNCTION g TO pg_monitor",
        "CREATE INDEX CONCURRENTLY ON t (id) | REINDEX TABLE CONCURRENTLY t | DROP INDEX CONCURRENTLY old",
        "CREATE UNIQUE INDEX ON t (id); REINDEX TABLE u | VACUUM FULL t | CLUSTER t USING old",
        "ALTER TABLE t ADD note text | ALTER TABLE t ADD flag bool NOT NULL DEFAULT false",
        "ALTER TABLE t ALTER spare TYPE varchar(9) | ALTER TABLE t RENAME spare TO s | ALTER TABLE t DROP s",
        "ALTER TABLE t ADD CHECK (v > 0), ADD FOREIGN KEY (id) REFERENCES u, ADD PRIMARY KEY (id), DROP CONSTRAINT short",
        "ALTER TABLE t ALTER v SET NOT NULL, ALTER v SET DEFAULT 0, SET (fillfactor = 90), REPLICA IDENTITY FULL",
        "CREATE TRIGGER audit BEFORE UPDATE ON t FOR EACH ROW EXECUTE FUNCTION uncalled()",
        "ALTER TYPE mood ADD VALUE 'glad' BEFORE 'sad'",
        "CREATE EXTENSION pg_trgm; CREATE TEXT SEARCH CONFIGURATION c (COPY = english)",
        "CREATE PUBLICATION everything FOR ALL TABLES | DROP PUBLICATION everything",
        "BEGIN; SAVEPOINT s; DROP FUNCTION g; ALTER TABLE t DROP v; ROLLBACK TO s; COMMIT"
      })
  void whatChangesNothingThatWasReadCostsNothing(String ddl) throws SQLException {
    assertHarmless(ddl.split("\\|"));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          SELECT count(*) FROM t LEFT JOIN u USING (id) | REINDEX TABLE CONCURRENTLY u
          SELECT count(*) FROM u GROUP BY id | ALTER TABLE u DROP CONSTRAINT u_pkey
          SELECT v FROM w | CREATE OR REPLACE VIEW w AS SELECT v FROM t
          SELECT id * v, m, spare FROM t | ALTER TABLE t ADD w int
          SELECT t.v AS v FROM t, u ORDER BY t.v | ALTER TABLE u ADD v int
          SELECT v_of(1) | ALTER TABLE t ADD w int
          SELECT v FROM t WHERE spare = 'a' OR id IN (1, 2) | CREATE TYPE state AS ENUM ('a'); CREATE CAST (varchar AS state) WITH INOUT AS IMPLICIT
          SELECT max(v) FROM t WHERE spare = 'a' OR id IN (1, 2) | CREATE EXTENSION citext; CREATE EXTENSION hstore
          SELECT g(v) FROM w | REVOKE SELECT ON t, w FROM pg_monitor; REVOKE ALL ON FUNCTION g FROM pg_monitor
          SELECT g(v) FROM w | REVOKE USAGE ON SCHEMA public FROM pg_monitor
          SELECT v FROM t | CREATE POLICY unused ON t USING (false)
          """)
  void whatCannotChangeThisQueryCostsItNothing(String sql, String ddl) throws SQLException {
    app.outside(
        "CREATE VIEW w AS SELECT v FROM t; GRANT SELECT ON t, w TO pg_monitor",
        "GRANT ALL ON FUNCTION g TO pg_monitor; GRANT USAGE ON SCHEMA public TO pg_monitor",
        "CREATE FUNCTION v_of(int) RETURNS int LANGUAGE sql AS 'SELECT v FROM t WHERE id = $1'");
    String rows = app.database.query(sql);
    Probe value = app.probe(sql).loads(rows);
    try (Connection connection = stuckTransaction()) {
      app.outside(ddl);
      assertThat(Sql.query(connection, sql)).isEqualTo(rows);
    }
    value.hits(rows);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)",
        "CREATE TABLE p2 (LIKE p); ALTER TABLE p ATTACH PARTITION p2 FOR VALUES IN (2)"
      })
  void aNewPartitionEndsEntriesButNoTransaction(String ddl) throws SQLException {
    String sql = "SELECT k, count(*) FROM p GROUP BY k ORDER BY k";
    app.outside(
        "CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k)",
        "CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1); INSERT INTO p VALUES (1)");
    Probe counts = app.probe(sql).loads("1,1");
    try (Connection connection = stuckTransaction()) {
      app.outside(ddl, "INSERT INTO p VALUES (2)");
      assertThat(Sql.query(connection, sql)).isEqualTo("1,1");
    }
    counts.loads("1,1;2,1");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          CREATE TABLE rest PARTITION OF p DEFAULT; INSERT INTO p VALUES (2) | DELETE FROM p | p WHERE k = 2
          CREATE TABLE p2 AS SELECT 2 k | DROP TABLE p2 | p2
          """)
  void aNewPartitionDoesNotHideAnOldSnapshotsRows(String setUp, String change, String from)
      throws SQLException {
    app.outside("CREATE TABLE p (k int) PARTITION BY LIST (k)", setUp);
    try (Connection connection = stuckTransaction()) {
      app.outside(change, "CREATE TABLE p2 PARTITION OF p FOR VALUES IN (2)");
      assertThatThrownBy(() -> Sql.query(connection, "SELECT k FROM " + from))
          .hasMessageContaining("DDL");
    }
  }

  @Test
  void aNewColumnOfAWideTableIsTakenForNoOther() throws SQLException {
    assertHarmless(
        IntStream.range(0, 130)
            .mapToObj(i -> "ADD c" + i + " int")
            .collect(joining(", ", "ALTER TABLE t ", "")));
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
          SELECT g(v) FROM t | CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE sql AS 'SELECT 0'
          SELECT m FROM t | ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'
          SELECT * FROM t | ALTER TABLE t ADD w int
          SELECT v FROM t | ALTER TABLE t DROP v, ADD v int
          SELECT v FROM t | ALTER TABLE t RENAME TO gone; CREATE TABLE t AS SELECT 0 v
          """)
  void whatChangesTheNextReadIsRefused(String sql, String ddl) throws SQLException {
    try (Connection connection = stuckTransaction()) {
      app.outside(ddl);
      assertThatThrownBy(() -> Sql.query(connection, sql))
          .isInstanceOfSatisfying(
              SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"));
    }
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          SELECT count(*) FROM big WHERE k = 7 | CREATE INDEX CONCURRENTLY ON big (k)
          SELECT count(*) FROM big WHERE k = 7 | CREATE INDEX ON big (k)
          SELECT count(*) FROM u LEFT JOIN big ON big.k = u.id + 6 | CREATE UNIQUE INDEX ON big (k)
          SELECT count(*) FROM big WHERE k IS NULL | ALTER TABLE big ALTER k SET NOT NULL
          """)
  void anOldSnapshotTrustsNoNewerIndexOrConstraint(String sql, String ddl) throws SQLException {
    app.outside(
        "CREATE TABLE big AS SELECT generate_series(1, 5000) k",
        "INSERT INTO big VALUES (7), (NULL), (NULL)",
        "ANALYZE big");
    try (Connection connection = stuckTransaction()) {
      app.outside(
          "UPDATE big SET k = -1 WHERE ctid = '(0,7)'",
          "DELETE FROM big WHERE k = 7 OR k IS NULL",
          ddl);
      assertThat(Sql.query(connection, sql)).isEqualTo("2");
    }
    assertThat(app.probe(sql).call()).isEqualTo(app.database.query(sql)).isNotEqualTo("2");
  }

  @Test
  void aPlanOfThePresentIsNotRunInThePastNorTheOtherWayRound() throws SQLException {
    app.outside("CREATE TABLE big AS SELECT generate_series(1, 5000) k", "ANALYZE big");
    try (Connection leaseholder = stuckTransaction();
        Connection reader = app.database.connect()) {
      Sql.execute(reader, "PREPARE seven AS SELECT count(*) FROM big WHERE k = 7");
      Sql.execute(reader, "BEGIN", "SELECT txcache.enter(1, 0, 0, 0, true)", "COMMIT");
      String pin = Sql.query(reader, "SELECT era || ', 0, ' || newest_pin FROM txcache.status()");
      app.outside("DELETE FROM big WHERE k = 7", "CREATE INDEX CONCURRENTLY young ON big (k)");

      // This session catches up with the DDL, and then plans with the index.
      Sql.execute(reader, "BEGIN", "SELECT txcache.enter(1, 0, 0, 0, true)", "COMMIT");
      assertThat(Sql.query(reader, "EXPLAIN EXECUTE seven")).contains("young");
      Sql.execute(reader, "BEGIN", "SELECT txcache.enter(1, " + pin + ", true)");
      assertThat(Sql.query(reader, "EXECUTE seven")).isEqualTo("1");
      Sql.execute(reader, "COMMIT");
      assertThat(Sql.query(reader, "EXPLAIN EXECUTE seven")).contains("young");
      leaseholder.rollback();
    }
  }

  @Test
  void preparedDdlCountsWhenItCommits() throws SQLException {
    Probe value = app.probe(READ, 1).loads("1,10,sad");
    app.outside(
        "BEGIN", "ALTER TYPE mood RENAME VALUE 'sad' TO 'blue'", "PREPARE TRANSACTION 'ddl'");
    value.hits("1,10,sad");
    app.outside("COMMIT PREPARED 'ddl'");
    value.loads("1,10,blue");
  }

  @Test
  @Tag("slow")
  void aLogThatWrapsAroundAnOpenTransactionForgetsNothing() throws SQLException {
    app.outside(
        "BEGIN",
        "CREATE OR REPLACE FUNCTION g(int) RETURNS int LANGUAGE sql AS 'SELECT 0'",
        "PREPARE TRANSACTION 'waiting'");
    try {
      // A function and its name are two changes, and the log holds some 33,000.
      for (int i = 0; i < 3; i++) {
        app.outside(
            """
            CREATE SCHEMA other;
            DO $$ BEGIN FOR i IN 1..2900 LOOP
              EXECUTE format('CREATE FUNCTION other.f%s() RETURNS int RETURN 1', i);
            END LOOP; END $$
            """,
            "DROP SCHEMA other CASCADE");
      }
      Probe value = app.probe(READ, 1).loads("1,10,sad");
      try (Connection connection = stuckTransaction()) {
        app.outside("COMMIT PREPARED 'waiting'");
        assertThatThrownBy(() -> Sql.query(connection, READ, 1)).hasMessageContaining("DDL");
      }
      assertThat(value.call()).isEqualTo("1,0,sad");
    } finally {
      if (!app.database.query("SELECT 1 FROM pg_prepared_xacts WHERE gid = 'waiting'").isEmpty()) {
        app.outside("ROLLBACK PREPARED 'waiting'");
      }
    }
  }
}
