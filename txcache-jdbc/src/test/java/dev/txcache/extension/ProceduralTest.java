package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** PL/pgSQL is followed, and runs just as it would without the extension. */
class ProceduralTest {
  @RegisterExtension
  final App app =
      App.with(
          """
          CREATE TABLE t (v int); INSERT INTO t VALUES (1);
          CREATE FUNCTION updated() RETURNS int LANGUAGE plpgsql AS $$
          DECLARE n int; at timestamptz;
          BEGIN UPDATE t SET v = 0 WHERE false; at := now(); GET DIAGNOSTICS n = ROW_COUNT; RETURN n; END $$;
          CREATE FUNCTION selected() RETURNS int LANGUAGE plpgsql AS $$
          DECLARE n int; at timestamptz;
          BEGIN PERFORM FROM t WHERE false; at := now(); GET DIAGNOSTICS n = ROW_COUNT; RETURN n; END $$;
          CREATE FUNCTION failing() RETURNS float8[] LANGUAGE plpgsql AS $$
          DECLARE a float8[]; zero int := 0; BEGIN a := array_append(a, random() / zero); RETURN a; END $$;
          CREATE FUNCTION maybe(dice bool) RETURNS int LANGUAGE plpgsql AS $$
          BEGIN IF dice THEN RETURN floor(random()); END IF; RETURN 0; END $$
          """);

  @Test
  void aSessionThatHasServedACallStillEvaluatesExpressionsDirectly() throws SQLException {
    try (Connection connection = app.source.getConnection();
        Connection plain = app.database.connect()) {
      app.probe(() -> Sql.query(connection, "SELECT v FROM t")).loads("1");
      assertThat(Sql.query(connection, "SELECT updated()")).isEqualTo("0");

      // An expression that goes through the executor adds a line to an error's context.
      assertThat(catchThrowable(() -> Sql.query(connection, "SELECT failing()")))
          .hasMessage(catchThrowable(() -> Sql.query(plain, "SELECT failing()")).getMessage());
      app.probe(() -> Sql.query(connection, "SELECT selected()")).misses("0").isUncacheable("now");
    }
  }

  @Test
  void onlyTheExpressionsThatAStatementRanCount() throws SQLException {
    Probe random = app.probe("SELECT maybe(true) FROM t");
    Probe steady = app.probe("SELECT maybe(false) FROM t");
    try (Connection connection = app.readOnly()) {
      random.misses("0").misses("0").isUncacheable("random");
      steady.loads("0");
      connection.commit();
    }
    app.outside(
        "CREATE OR REPLACE FUNCTION maybe(dice bool) RETURNS int LANGUAGE plpgsql AS 'BEGIN RETURN 1; END'");
    steady.loads("1");
  }
}
