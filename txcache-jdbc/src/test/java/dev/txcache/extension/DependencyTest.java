package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** A write shows, however the table was read and whoever made the write. */
class DependencyTest {
  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE parent (id int PRIMARY KEY)",
          "CREATE TABLE t (id int PRIMARY KEY, v int, p int REFERENCES parent ON DELETE CASCADE)",
          "INSERT INTO parent VALUES (1)",
          "INSERT INTO t VALUES (1, 10, 1)",
          "CREATE VIEW t_view AS SELECT * FROM t",
          "CREATE FUNCTION inlined() RETURNS SETOF t STABLE LANGUAGE sql AS 'SELECT * FROM t'",
          "CREATE FUNCTION in_sql() RETURNS int LANGUAGE sql AS 'SELECT v FROM t'",
          "CREATE FUNCTION lying() RETURNS int IMMUTABLE LANGUAGE sql AS 'SELECT v FROM t'",
          """
          CREATE FUNCTION in_plpgsql() RETURNS int LANGUAGE plpgsql
          AS 'DECLARE x int; BEGIN EXECUTE ''SELECT in_sql()'' INTO x; RETURN x; END'
          """,
          """
          CREATE FUNCTION bump() RETURNS trigger LANGUAGE plpgsql
          AS 'BEGIN UPDATE t SET v = 11; RETURN NULL; END'
          """,
          "CREATE TRIGGER bump AFTER INSERT ON parent EXECUTE FUNCTION bump()");

  private Probe total() throws SQLException {
    return app.probe("SELECT sum(v) FROM t WHERE p = 1").loads("10");
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT (SELECT v FROM t WHERE t.p = parent.id) FROM parent",
        "SELECT 10 + count(*) FROM parent WHERE EXISTS (SELECT FROM t WHERE v = 11)",
        "SELECT 11 - count(*) FROM parent WHERE id + 10 NOT IN (SELECT v FROM t)",
        "WITH c AS MATERIALIZED (SELECT v FROM t) SELECT v FROM c",
        "SELECT v FROM parent, LATERAL (SELECT v FROM t WHERE p = parent.id LIMIT 1) l",
        "SELECT to_jsonb(t) ->> 'v' FROM t",
        "SELECT v FROM t_view WHERE id = 1",
        "SELECT v FROM t WHERE id::oid <> 3802::oid",
        "SELECT v FROM t WHERE tableoid = 't'::regclass",
        "SELECT v FROM inlined()",
        "SELECT in_sql()",
        "SELECT in_plpgsql()",
        "SELECT lying() FROM parent"
      })
  void anIndirectReadIsFollowed(String sql) throws SQLException {
    Probe value = app.probe(sql).loads("10");
    app.outside("UPDATE t SET v = 11");
    value.loads("11");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "DELETE FROM parent | null",
        "INSERT INTO parent VALUES (2) | 11",
        "WITH w AS (UPDATE t SET v = 11 RETURNING 1) SELECT * FROM w | 11",
        "INSERT INTO t VALUES (1, 0, 1) ON CONFLICT (id) DO UPDATE SET v = 11 | 11",
        "INSERT INTO t VALUES (2, 1, 1) ON CONFLICT DO NOTHING | 11",
        "MERGE INTO t USING parent ON p = parent.id WHEN MATCHED THEN UPDATE SET v = 11 | 11",
        "UPDATE t_view SET v = 11 | 11",
        "SET session_replication_role = replica; UPDATE t SET v = 11 | 11",
        "BEGIN; SAVEPOINT a; UPDATE t SET v = 11; SAVEPOINT b; DELETE FROM t; ROLLBACK TO b; COMMIT | 11"
      })
  void anIndirectWriteIsCaptured(String write, String after) throws SQLException {
    Probe total = total();
    app.outside(write);
    total.loads(after);
  }

  @Test
  void copyIsCaptured() throws Exception {
    Probe total = total();
    try (Connection connection = app.source.getConnection()) {
      connection
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn("COPY t FROM STDIN", new StringReader("2\t1\t1\n3\t1\t1\n"));
      // Nothing is stored while the thread holds a connection that it has unwrapped.
      total.misses("12");
    }
    total.loads("12");
  }

  @Test
  void aBatchIsCaptured() throws SQLException {
    Probe total = total();
    try (Connection connection = app.source.getConnection();
        PreparedStatement insert = connection.prepareStatement("INSERT INTO t VALUES (?, 1, 1)")) {
      for (int id = 2; id <= 4; id++) {
        insert.setInt(1, id);
        insert.addBatch();
      }
      insert.executeBatch();
    }
    total.loads("13");
  }

  @Test
  void aPreparedTransactionCountsWhenItCommits() throws SQLException {
    Probe total = total();
    app.outside("BEGIN", "UPDATE t SET v = 11", "PREPARE TRANSACTION 'dependency'");
    total.hits("10");
    Sql.execute(app.source, "COMMIT PREPARED 'dependency'");
    total.loads("11");
  }

  @Test
  void aRolledBackWriteCostsNothing() throws SQLException {
    Probe total = total();
    app.outside("BEGIN", "UPDATE t SET v = 11", "ROLLBACK");
    total.hits("10");
    app.outside("UPDATE t SET v = 12");
    total.loads("12");
  }

  @Test
  void aRowThatMovesBetweenPartitionsIsFollowed() throws SQLException {
    app.database.execute(
        "CREATE TABLE parts (k int, v int) PARTITION BY LIST (k)",
        "CREATE TABLE one PARTITION OF parts FOR VALUES IN (1)",
        "CREATE TABLE two (v int, k int)",
        "ALTER TABLE parts ATTACH PARTITION two FOR VALUES IN (2)",
        "INSERT INTO parts VALUES (1, 10)");
    Probe one = app.probe("SELECT v FROM parts WHERE k = 1").loads("10");
    Probe two = app.probe("SELECT v FROM parts WHERE k = 2").loads("");
    app.outside("UPDATE parts SET k = 2");
    one.loads("");
    two.loads("10");
  }

  @Test
  void aParallelQueryIsFollowed() throws SQLException {
    for (String cost :
        List.of("parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size")) {
      app.database.execute("ALTER DATABASE " + app.database.name() + " SET " + cost + " = 0");
    }
    app.database.execute(
        "INSERT INTO t SELECT i, 0, 1 FROM generate_series(2, 20000) i", "ANALYZE t");
    assertThat(app.database.query("EXPLAIN SELECT sum(v) FROM t WHERE p = 1")).contains("Gather");
    Probe total = total();
    app.outside("UPDATE t SET v = 1 WHERE id = 19999");
    total.loads("11");
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 25})
  void anEntryDependsOnAllThatWasFetched(int rowsRead) throws SQLException {
    app.database.execute(
        "CREATE TABLE late (id int PRIMARY KEY, v int)",
        "INSERT INTO late SELECT i, 1 FROM generate_series(1, 50) i",
        "CREATE FUNCTION late_v(int) RETURNS int LANGUAGE sql AS 'SELECT v FROM late WHERE id = $1'");
    Probe sum =
        app.probe(
            () -> {
              try (Connection connection = app.readOnly();
                  PreparedStatement statement =
                      connection.prepareStatement(
                          "SELECT late_v(i) FROM generate_series(1, 50) i")) {
                statement.setFetchSize(2);
                ResultSet rows = statement.executeQuery();
                int total = 0;
                for (int i = 0; i < rowsRead && rows.next(); i++) {
                  total += rows.getInt(1);
                }
                return "" + total;
              }
            });
    sum.loads("" + rowsRead);
    app.outside("UPDATE late SET v = 2 WHERE id = 50");
    sum.hits("" + rowsRead);
    app.outside("UPDATE late SET v = 2 WHERE id = " + rowsRead);
    sum.loads("" + (rowsRead + 1));
  }

  @Test
  void aLimitedReadDependsOnWhatCouldDisplaceItsRows() throws SQLException {
    Probe first =
        app.probe(
            () -> {
              try (Connection connection = app.source.getConnection();
                  Statement statement = connection.createStatement()) {
                statement.setMaxRows(1);
                return Sql.text(statement.executeQuery("SELECT v FROM t ORDER BY id"));
              }
            });
    first.loads("10");
    app.outside("INSERT INTO t VALUES (0, 5, 1)");
    first.loads("5");
  }
}
