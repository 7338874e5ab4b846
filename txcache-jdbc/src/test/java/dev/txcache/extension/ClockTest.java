package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Types;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The words for the present count as the clock, by whatever route they become a date. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class ClockTest {
  private final App app =
      App.with(
          """
          CREATE TABLE t (v int, day date, word text); INSERT INTO t VALUES (1, '2020-01-01', 'now');
          CREATE DOMAIN moment AS timestamp; CREATE TYPE dated AS (n int, day date);
          CREATE FUNCTION returned(s text) RETURNS date LANGUAGE plpgsql AS 'BEGIN RETURN s; END';
          CREATE FUNCTION fetched(s text) RETURNS date LANGUAGE plpgsql
          AS 'DECLARE d date; BEGIN SELECT s FROM t INTO d; RETURN d; END';
          CREATE FUNCTION inlined(d date) RETURNS bool STABLE LANGUAGE sql AS $$SELECT d < 'today'$$
          """);

  @AfterAll
  void dropDatabase() {
    app.afterEach(null);
  }

  private Probe untyped(String sql, String parameter) {
    return app.probe(
        () -> {
          try (Connection connection = app.source.getConnection();
              PreparedStatement statement = connection.prepareStatement(sql)) {
            statement.setObject(1, parameter, Types.OTHER);
            return Sql.text(statement.executeQuery());
          }
        });
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          day < ? | today | 2021-01-01
          day < ?::timestamptz | NOW | 2021-01-01 10:00 Europe/Oslo
          day < ?::moment | tomorrow 10:00 | 2021-01-01 10:00
          ?::time IS NOT NULL | now | 10:00
          ?::timetz IS NOT NULL | now | 10:00+01
          day < ALL (?) | {2021-01-01,yesterday} | {2021-01-01}
          day <@ ?::daterange | (,today) | (,2021-01-01)
          day < (?::dated).day | (1,today) | (1,2021-01-01)
          day < returned(?) | today | 2021-01-01
          day < fetched(?) | today | 2021-01-01
          """)
  void aWordIsTheClockAndADateIsNot(String condition, String word, String date)
      throws SQLException {
    String sql = "SELECT v FROM t WHERE " + condition;
    untyped(sql, word).misses("1").misses("1").isUncacheable("clock");
    untyped(sql, date).loads("1");
  }

  @Test
  void aWordThatStaysTextIsNotTheClock() throws SQLException {
    untyped("SELECT v FROM t WHERE word = ?", "now").loads("1");
  }

  @Test
  void aWordInAnInlinedFunctionIsRememberedWithItsPlan() throws SQLException {
    String sql = "SELECT v FROM t WHERE inlined(day)";
    try (Connection connection = app.source.getConnection()) {
      Probe value = app.probe(() -> Sql.query(connection, sql));
      for (int i = 0; i < 10; i++) {
        value.misses("1");
      }
      assertThat(Sql.query(connection, "EXPLAIN " + sql))
          .isEqualTo(app.database.query("EXPLAIN " + sql))
          .doesNotContain("inlined");
    }
  }
}
