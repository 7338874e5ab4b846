package dev.txcache.extension;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.SqlFunction;
import dev.txcache.testing.App;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/** A miss in a read-only transaction leaves the server as a hit would, with nothing to commit. */
class LoneMissTest {
  private static final String ROW = "SELECT v FROM t WHERE id = ?";

  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE t (id int PRIMARY KEY, v int)",
          "INSERT INTO t SELECT i, 0 FROM generate_series(1, 10000) i",
          "CREATE VIEW extra AS SELECT 0 n");

  private Connection current;
  private int lastKey;
  private int runs;

  private SqlFunction<Integer, String> functionOf(String sql) {
    return app.cache.function(
        "rows",
        id -> {
          runs++;
          return Sql.query(current, sql, id);
        });
  }

  private boolean isIdle() {
    return app.database
        .query(
            "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND state = 'idle in transaction'")
        .equals("0");
  }

  /** Begins a transaction whose first miss has run alone, as it will once there is a lease. */
  private Connection afterALoneMiss(SqlFunction<Integer, String> rows) {
    soon()
        .until(
            () -> {
              current = app.readOnly();
              rows.apply(++lastKey);
              if (isIdle()) {
                return true;
              }
              current.close();
              return false;
            });
    return current;
  }

  @Test
  void whatFollowsStillSeesItsSnapshot() throws SQLException {
    SqlFunction<Integer, String> rows = functionOf(ROW);
    try (Connection connection = afterALoneMiss(rows)) {
      int before = runs;
      assertThat(rows.apply(lastKey)).isEqualTo("0");
      assertThat(runs).isEqualTo(before);

      app.outside("UPDATE t SET v = 1");
      app.outside("VACUUM t");
      for (int i = 0; i < 6; i++) {
        assertThat(rows.apply(9000 + i)).isEqualTo("0");
      }
      assertThat(isIdle()).isFalse();
      assertThat(Sql.query(connection, "SELECT sum(v) FROM t")).isEqualTo("0");
      connection.commit();
      assertThat(rows.apply(lastKey)).isEqualTo("1");
    }
  }

  @Test
  void aFunctionThatAlwaysRunsManyQueriesEntersItsPinOnce() throws SQLException {
    List<Boolean> wasIdle = new ArrayList<>();
    SqlFunction<Integer, String> fourRows =
        app.cache.function(
            "four rows",
            id -> {
              String rows = Sql.query(current, ROW, id);
              wasIdle.add(isIdle());
              for (int i = 1; i < 4; i++) {
                rows += Sql.query(current, ROW, id + i);
              }
              return rows;
            });
    for (int id : List.of(9000, 9000, 9100, 9200, 9300)) {
      afterALoneMiss(functionOf(ROW)).close();
      try (Connection connection = app.readOnly()) {
        current = connection;
        assertThat(fourRows.apply(id)).isEqualTo("0000");
      }
    }
    assertThat(wasIdle).containsExactly(true, true, false, false);
    app.outside("UPDATE t SET v = 1 WHERE id = 9103");
    try (Connection connection = app.readOnly()) {
      current = connection;
      assertThat(fourRows.apply(9100)).isEqualTo("0001");
    }
  }

  @Test
  void theConnectionStaysInItsMode() throws SQLException {
    try (Connection connection = afterALoneMiss(functionOf(ROW))) {
      Sql.query(connection, "SELECT set_config('app.mark', 'kept', true)");
      assertThat(Sql.query(connection, "SELECT current_setting('app.mark')")).isEqualTo("kept");
      BaseConnection pgjdbc = connection.unwrap(BaseConnection.class);
      assertThat(pgjdbc.getAutoCommit()).isFalse();
      assertThat(pgjdbc.getTransactionState()).isEqualTo(TransactionState.OPEN);
    }
  }

  @Test
  void aQueryThatHasComeToTakeALockKeepsIt() throws SQLException {
    SqlFunction<Integer, String> rows = functionOf("SELECT v + n FROM t, extra WHERE id = ?");
    afterALoneMiss(rows).close();
    app.outside("CREATE OR REPLACE VIEW extra AS SELECT 5 n FROM pg_advisory_xact_lock(7)");
    try (Connection connection = app.readOnly()) {
      current = connection;
      assertThat(rows.apply(++lastKey)).isEqualTo("5");
      assertThat(app.database.query("SELECT pg_try_advisory_xact_lock(7)")).isEqualTo("f");
    }
  }

  @Test
  void aFunctionThatOnlySometimesHasAnEffectRunsOnce() throws SQLException {
    app.database.execute(
        """
        CREATE FUNCTION effect(k int) RETURNS int LANGUAGE plpgsql STABLE AS $$ BEGIN
          IF k = 9999 THEN PERFORM pg_advisory_lock(7); END IF;
          RETURN 0;
        END $$""");
    SqlFunction<Integer, String> rows = functionOf("SELECT effect(id) FROM t WHERE id = ?");
    afterALoneMiss(functionOf(ROW)).close();
    for (int key : List.of(1, 2, 9999)) {
      try (Connection connection = app.readOnly()) {
        current = connection;
        rows.apply(key);
        assertThat(Sql.query(connection, "SELECT pg_advisory_unlock(7), pg_advisory_unlock(7)"))
            .isEqualTo(key == 9999 ? "t,f" : "f,f");
      }
    }
  }

  @Test
  void aFailureAbortsTheTransaction() throws SQLException {
    SqlFunction<Integer, String> rows = functionOf("SELECT 1 / (id - 9999) FROM t WHERE id = ?");
    try (Connection connection = afterALoneMiss(rows)) {
      assertThatThrownBy(() -> rows.apply(9999)).hasFieldOrPropertyWithValue("SQLState", "22012");
      assertThatThrownBy(() -> Sql.query(connection, "SELECT 1"))
          .hasFieldOrPropertyWithValue("SQLState", "25P02");
      connection.rollback();
      assertThat(Sql.query(connection, "SELECT 1")).isEqualTo("1");
    }
  }

  @Test
  void aQueryOfTheDriversOwnCostsNoSnapshot() throws SQLException {
    SqlFunction<Integer, String> rows = functionOf(ROW);
    afterALoneMiss(rows).close();
    // First after a hit, and then after a miss.
    for (int key : List.of(lastKey, lastKey + 1)) {
      try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
        current = connection;
        String before = rows.apply(key);
        app.outside("UPDATE t SET v = v + 1");
        assertThat(connection.getSchema()).isEqualTo("public");
        assertThat(connection.getMetaData().getMaxColumnNameLength()).isPositive();
        assertThat(Sql.query(connection, ROW, key)).isEqualTo(before);
      }
    }
  }

  @Test
  void aRoleWithoutTheGrantKeepsTheSnapshot() throws SQLException {
    String name = app.database.name();
    app.database.execute("CREATE ROLE " + name + "_guest", "GRANT SELECT ON t TO PUBLIC");
    try (Connection connection = afterALoneMiss(functionOf(ROW))) {
      app.outside("UPDATE t SET v = 1");
      Sql.execute(connection, "SET LOCAL SESSION AUTHORIZATION " + name + "_guest");
      assertThat(Sql.query(connection, ROW, lastKey)).isEqualTo("0");
    }
  }

  @Test
  void queriesThatReadTheClockShareTheirTransactionsTime() throws SQLException {
    SqlFunction<Integer, String> times = functionOf("SELECT now() FROM t WHERE id = ?");
    afterALoneMiss(functionOf(ROW)).close();
    for (int round = 0; round < 3; round++) {
      try (Connection connection = app.readOnly()) {
        current = connection;
        assertThat(times.apply(++lastKey)).isEqualTo(times.apply(++lastKey));
      }
    }
  }
}
