package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** DDL shows, and an older snapshot never sees what it has done to a table. */
class DdlTest {
  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE t (id int, v int) PARTITION BY LIST (id)",
          "CREATE TABLE t1 PARTITION OF t FOR VALUES IN (1)",
          "CREATE TABLE other (v int)",
          "INSERT INTO t VALUES (1, 10)",
          "INSERT INTO other VALUES (1)",
          "CREATE VIEW t_view AS SELECT v FROM t",
          "CREATE MATERIALIZED VIEW t_copy AS SELECT v FROM t",
          "CREATE UNIQUE INDEX ON t_copy (v)",
          "CREATE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1'");

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "SELECT v FROM t | TRUNCATE t | \"\"",
        "SELECT v FROM t | TRUNCATE t1 | \"\"",
        "SELECT v FROM t1 | DROP MATERIALIZED VIEW t_copy; DROP VIEW t_view; ALTER TABLE t ALTER v TYPE bigint USING v + 1 | 11",
        "SELECT v FROM t | DROP MATERIALIZED VIEW t_copy; DROP VIEW t_view; ALTER TABLE t ALTER v TYPE int USING v + 1 | 11",
        "SELECT v FROM t1 | DROP MATERIALIZED VIEW t_copy; DROP VIEW t_view; ALTER TABLE t ALTER v TYPE int USING v + 1 | 11",
        "SELECT v FROM t1 | ALTER TABLE t ADD w float8 DEFAULT random(); TRUNCATE t1 | \"\"",
        "SELECT v FROM t1 | TRUNCATE t; ALTER TABLE t ADD w float8 DEFAULT random() | \"\"",
        "SELECT v FROM t | UPDATE t SET v = 11; ALTER TABLE t ADD w float8 DEFAULT random() | 11",
        "SELECT v FROM t_copy | ALTER TABLE t_copy SET (fillfactor = 90); UPDATE t SET v = 11; REFRESH MATERIALIZED VIEW t_copy | 11",
        "SELECT * FROM t_view | CREATE OR REPLACE VIEW t_view AS SELECT v, id FROM t | 10,1",
        "SELECT v FROM t | ALTER TABLE t DETACH PARTITION t1 | \"\"",
        "SELECT v FROM t | ALTER TABLE t DETACH PARTITION t1 CONCURRENTLY | \"\"",
        "SELECT v FROM t | DROP TABLE t1 | \"\"",
        "SELECT 10 + count(*) FROM t WHERE id = 2 | CREATE TABLE t2 AS SELECT 2 id, 0 v; ALTER TABLE t ATTACH PARTITION t2 FOR VALUES IN (2) | 11",
        "SELECT v FROM t_copy | UPDATE t SET v = 11; REFRESH MATERIALIZED VIEW t_copy | 11",
        "SELECT v FROM t_copy | UPDATE t SET v = 11; REFRESH MATERIALIZED VIEW CONCURRENTLY t_copy | 11",
        "SELECT f(v) FROM t | CREATE OR REPLACE FUNCTION f(int) RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT $1 + 1' | 11",
        "SELECT v FROM t1 | ALTER TABLE t1 RENAME TO old; ALTER TABLE other RENAME TO t1 | 1",
        "SELECT v FROM t | CREATE SCHEMA postgres; CREATE TABLE postgres.t AS SELECT 11 v | 11"
      })
  void itShows(String sql, String ddl, String after) throws SQLException {
    Probe value = app.probe(sql).loads("10");
    app.outside(ddl);
    assertThat(value.call()).isEqualTo(after);
    await().untilAsserted(() -> value.hits(after));
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "TRUNCATE other",
        "CREATE TABLE fresh (id serial PRIMARY KEY)",
        "CREATE TEMP TABLE scratch AS SELECT 1; DROP TABLE scratch",
        "VACUUM",
        "ANALYZE"
      })
  void whatTouchesNoReadTableCostsNothing(String ddl) throws SQLException {
    Probe value = app.probe("SELECT v FROM t").loads("10");
    app.outside(ddl);
    value.hits("10");
    app.outside("UPDATE t SET v = 11");
    value.loads("11");
  }

  @ParameterizedTest
  @ValueSource(strings = {"TRUNCATE t", "ALTER TABLE t ADD w float8 DEFAULT random()"})
  void aSnapshotThatCannotMoveFails(String ddl) throws SQLException {
    Probe other = app.probe("SELECT v FROM other").loads("1");
    try (Connection connection = app.readOnly()) {
      other.hits("1");
      app.outside("UPDATE other SET v = 2", ddl);
      assertThatThrownBy(() -> Sql.query(connection, "SELECT v FROM t"))
          .isInstanceOfSatisfying(
              SQLException.class, e -> assertThat(e.getSQLState()).isEqualTo("40001"))
          .hasMessageContaining("DDL");
      connection.rollback();
      other.loads("2");
    }
  }

  @Test
  void aSnapshotMovesIfAllThatItReadStillHolds() throws SQLException {
    Probe other = app.probe("SELECT v FROM other").loads("1");
    try (Connection connection = app.readOnly()) {
      other.hits("1");
      assertThat(Sql.query(connection, "SELECT v FROM other")).isEqualTo("1");
      app.outside("TRUNCATE t; INSERT INTO t VALUES (1, 11)");
      assertThat(Sql.query(connection, "SELECT v FROM t")).isEqualTo("11");
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "ALTER TABLE t ADD w uuid DEFAULT gen_random_uuid()",
        "ALTER TABLE t ADD w serial",
        "ALTER TABLE t ALTER spare TYPE bigint",
        "ALTER TABLE t ALTER spare TYPE text USING spare::text"
      })
  void aRewriteThatKeepsWhatWasReadEndsNoEntryAndNoTransaction(String ddl) throws SQLException {
    app.outside("ALTER TABLE t ADD spare int");
    Probe value = app.probe("SELECT v FROM t WHERE id = 1").loads("10");
    try (Connection connection = app.readOnly()) {
      value.hits("10");
      assertThat(Sql.query(connection, "SELECT v FROM other")).isEqualTo("1");
      app.outside(ddl);
      assertThat(Sql.query(connection, "SELECT count(*) FROM t")).isEqualTo("1");
    }
    value.hits("10");
    app.outside("UPDATE t SET v = 11");
    value.loads("11");
  }

  @Test
  void aGeneratedColumnsNewExpressionShows() throws SQLException {
    assumeTrue(app.database.majorVersion() >= 17, "SET EXPRESSION is in PostgreSQL 17 and later");
    app.outside("ALTER TABLE t ADD w int GENERATED ALWAYS AS (v * 2) STORED");
    Probe ofParent = app.probe("SELECT w FROM t").loads("20");
    Probe ofPartition = app.probe("SELECT w FROM t1").loads("20");
    app.outside("ALTER TABLE t ALTER w SET EXPRESSION AS (v * 3)");
    ofParent.loads("30");
    ofPartition.loads("30");
    app.outside("ALTER TABLE t1 ALTER w SET EXPRESSION AS (v * 4)");
    ofParent.loads("40");
    ofPartition.loads("40");
  }

  @Test
  void aCallThatIsItsOwnTransactionRunsAgain() throws SQLException {
    AtomicBoolean first = new AtomicBoolean(true);
    Probe both =
        app.probe(
            () -> {
              String before = Sql.query(app.source, "SELECT v FROM other");
              if (first.getAndSet(false)) {
                app.outside("UPDATE other SET v = 2; TRUNCATE t; INSERT INTO t VALUES (1, 20)");
              }
              return before + "," + Sql.query(app.source, "SELECT v FROM t");
            });
    both.loads("2,20");
    assertThat(both.runs()).isEqualTo(2);
  }

  @Test
  void aTransactionWithNoCacheableCallGetsNoError() throws SQLException {
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
      assertThat(Sql.query(connection, "SELECT v FROM other")).isEqualTo("1");
      app.outside("UPDATE other SET v = 2", "CREATE INDEX ON t (v)");
      assertThat(Sql.query(connection, "SELECT t.v, other.v FROM t, other")).isEqualTo("10,1");
    }
  }

  @Test
  void aSessionWithTemporaryObjectsHasItsOwnEntriesWhileItHasThem() throws Exception {
    try (Connection first = app.source.getConnection()) {
      AtomicReference<Connection> caller = new AtomicReference<>();
      Probe late = app.probe(() -> Sql.query(caller.get(), "SELECT v FROM late"));
      Sql.execute(first, "CREATE TEMP TABLE late AS SELECT 2 v");
      app.outside("CREATE TABLE late AS SELECT 1 v");
      FutureTask<Probe> anotherSession =
          new FutureTask<>(
              () -> {
                try (Connection second = app.source.getConnection()) {
                  caller.set(second);
                  Sql.query(second, "SELECT 1");
                  return late.loads("1");
                }
              });
      new Thread(anotherSession).start();
      anotherSession.get();

      caller.set(first);
      late.misses("2");
      Probe other = app.probe(() -> Sql.query(first, "SELECT v FROM other")).loads("1");
      Sql.execute(first, "CREATE TEMP TABLE other AS SELECT 3 v");
      other.misses("3");

      Sql.execute(first, "DISCARD TEMP");
      late.hits("1");
      Sql.execute(first, "CREATE TEMP TABLE brief (v int) ON COMMIT DROP");
      late.hits("1");
    }
  }

  @Test
  void aPreparedStatementSurvivesAChangeOfItsResultType() throws SQLException {
    Probe all = app.probe("SELECT * FROM other");
    for (int i = 2; i < 10; i++) {
      Sql.execute(app.source, "UPDATE other SET v = " + i);
      all.loads("" + i);
    }
    app.outside("ALTER TABLE other ADD w int DEFAULT 0");
    assertThat(all.call()).isEqualTo("9,0");
  }
}
