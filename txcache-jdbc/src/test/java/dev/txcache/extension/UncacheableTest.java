package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Reads that depend on more than tables still run, are not stored, and say why. */
class UncacheableTest {
  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE t (v int, at timestamptz DEFAULT '2020-01-01', lob oid)",
          "INSERT INTO t (v, lob) VALUES (1, lo_from_bytea(0, 'abc'))",
          "CREATE SEQUENCE s",
          "CREATE FUNCTION since(at timestamptz DEFAULT now()) RETURNS timestamptz LANGUAGE plpgsql AS 'BEGIN RETURN at; END'",
          "CREATE FUNCTION by_default() RETURNS timestamptz LANGUAGE plpgsql AS 'BEGIN RETURN since(); END'",
          "CREATE FUNCTION inlined() RETURNS timestamptz STABLE LANGUAGE sql AS $$SELECT 'now'::timestamptz$$",
          "CREATE VIEW current AS SELECT * FROM t WHERE at < now()",
          "CREATE FUNCTION dice() RETURNS float8 STABLE LANGUAGE plpgsql AS 'BEGIN RETURN random(); END'",
          """
          CREATE FUNCTION careful() RETURNS int LANGUAGE plpgsql AS
          'BEGIN RETURN (SELECT 1 / (v - 1) FROM t); EXCEPTION WHEN OTHERS THEN RETURN 0; END'
          """);

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      value = {
        "SELECT v FROM t WHERE at < now() | now",
        "SELECT v FROM current | now",
        "SELECT v FROM t WHERE at < current_date | clock",
        "SELECT v FROM t WHERE at < 'now' | clock",
        "SELECT v + random() FROM t | random",
        "SELECT dice() FROM t | random",
        "SELECT by_default() FROM t | now",
        "SELECT inlined() FROM t | clock",
        "SELECT current_setting('app.user', true) FROM t | app.user",
        "SELECT last_value FROM s, t | sequence",
        "SELECT count(*) FROM pg_class, t | pg_class",
        "SELECT current_setting('application_name') FROM t | current_setting",
        "SELECT xmin FROM t | system column",
        "SELECT v FROM t TABLESAMPLE BERNOULLI (50) | sample",
        "SELECT lo_get(lob) FROM t | lo_get",
        "SELECT careful() | error",
        "SHOW work_mem | session",
        "SELECT 1 | no table"
      })
  void theReasonIsNamed(String sql, String reason) throws SQLException {
    app.probe(sql).isUncacheable(reason);
  }

  @Test
  void aFunctionCompiledBeforeAnyPinIsStillSeenThrough() throws SQLException {
    app.pool.setMaximumPoolSize(1);
    Sql.query(app.source, "SELECT dice() FROM generate_series(1, 10)");
    app.probe("SELECT dice() FROM t").isUncacheable("random");
  }

  @Test
  void aTemporaryTableIsNotCached() throws SQLException {
    try (Connection connection = app.source.getConnection()) {
      Sql.execute(connection, "CREATE TEMP TABLE mine AS SELECT 1 v");
      app.probe(() -> Sql.query(connection, "SELECT v FROM mine")).isUncacheable("temporary table");
      Sql.execute(connection, "CREATE TEMP VIEW my_view AS SELECT v FROM t");
      app.probe(() -> Sql.query(connection, "SELECT v FROM my_view"))
          .isUncacheable("temporary view");
    }
  }

  @Test
  void aLargeObjectIsNotCached() throws SQLException {
    app.probe(
            () -> {
              try (Connection connection = app.readOnly();
                  ResultSet rows = connection.createStatement().executeQuery("SELECT lob FROM t")) {
                rows.next();
                return "" + rows.getBlob(1).length();
              }
            })
        .isUncacheable("large object");
  }

  @Test
  void failedSqlSpoilsEvenIfCaught() throws SQLException {
    app.probe(
            () -> {
              assertThatThrownBy(() -> Sql.query(app.source, "SELECT 1 / (v - 1) FROM t"))
                  .hasMessageContaining("division by zero");
              return Sql.query(app.source, "SELECT v FROM t");
            })
        .isUncacheable("failed");
  }

  @Test
  void theCallsAroundAreSpoiledAndThoseInsideAreNot() throws SQLException {
    Probe inner = app.probe("SELECT v FROM t");
    Probe clock = app.probe(() -> inner.call() + Sql.query(app.source, "SELECT now()"));
    app.probe(clock::call).isUncacheable("now");
    inner.hits("1");
    app.outside("UPDATE t SET v = 2");
    inner.loads("2");
  }
}
