package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.source.extension.Replies;
import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Many transactions, large ones, several databases and expiring pins. */
class LimitsTest {
  private static final String[] SCHEMA = {
    "CREATE TABLE t (id int PRIMARY KEY, v int)",
    "INSERT INTO t SELECT i, 0 FROM generate_series(1, 100) i"
  };

  @RegisterExtension final App app = App.with(SCHEMA);

  @Test
  void eachDatabaseHasItsOwnFeed() throws SQLException {
    App other = App.with(SCHEMA);
    try {
      Probe here = app.probe("SELECT v FROM t WHERE id = 1").loads("0");
      Probe there = other.probe("SELECT v FROM t WHERE id = 1").loads("0");
      other.outside("UPDATE t SET v = 1", "CREATE TYPE mood AS ENUM ('ok')");
      app.outside();
      here.hits("0");
      assertThat(there.call()).isEqualTo("1");
      app.outside("UPDATE t SET v = 2");
      here.loads("2");
    } finally {
      other.afterEach(null);
    }
  }

  @Test
  void aPinHidesAnyNumberOfRunningTransactions() throws SQLException {
    Probe total = app.probe("SELECT sum(v) FROM t").loads("0");
    for (int id = 1; id <= 80; id++) {
      app.database.execute(
          "BEGIN", "UPDATE t SET v = 1 WHERE id = " + id, "PREPARE TRANSACTION 'many" + id + "'");
    }
    try (Connection writer = app.database.connect();
        Connection reader = app.readOnly()) {
      // More subtransactions than a snapshot lists.
      writer.setAutoCommit(false);
      for (int i = 0; i < 100; i++) {
        Sql.execute(writer, "SAVEPOINT s", "UPDATE t SET v = v + 1 WHERE id = 100");
      }
      app.outside("UPDATE t SET v = 0 WHERE id = 99");
      total.hits("0");

      writer.commit();
      app.outside(
          IntStream.rangeClosed(1, 80)
              .mapToObj(id -> "COMMIT PREPARED 'many" + id + "'")
              .toArray(String[]::new));
      assertThat(Sql.query(reader, "SELECT sum(v) FROM t")).isEqualTo("0");
    }
    total.loads("180");
  }

  @Test
  void aHugeTransactionIsCoarsenedAndNotLost() throws SQLException {
    app.database.execute("CREATE TABLE other AS SELECT 1 v");
    Probe other = app.probe("SELECT v FROM other").loads("1");
    Probe last = app.probe("SELECT v FROM t WHERE id = 300000").loads("");
    long before = app.source.unwrap(Engine.class).feed().awaitEra().log().appended();

    app.outside("INSERT INTO t SELECT i, 7 FROM generate_series(101, 300000) i");
    assertThat(app.source.unwrap(Engine.class).feed().awaitEra().log().appended() - before)
        .isBetween(1L, 8192L);
    last.loads("7");
    other.hits("1");
  }

  @Test
  void aHugeReadIsCoarsenedAndNotLost() throws SQLException {
    Probe many =
        app.probe(
            () -> {
              int found = 0;
              for (int from = 0; from < 6000; from += 1000) {
                Integer[] ids = IntStream.range(from, from + 1000).boxed().toArray(Integer[]::new);
                found +=
                    Integer.parseInt(
                        Sql.query(
                            app.source, "SELECT count(*) FROM t WHERE id = ANY (?)", (Object) ids));
              }
              return "" + found;
            });
    many.loads("100");
    app.outside("INSERT INTO t VALUES (5999, 0)");
    many.loads("101");
  }

  @Test
  void anIdleProcessLeasesNothing() throws SQLException {
    String leased = "SELECT oldest_leased_pin IS NOT NULL FROM txcache.status()";
    Probe value = app.probe("SELECT v FROM t WHERE id = 1").loads("0");
    try (Connection connection = app.readOnly()) {
      value.hits("0");
      app.outside("UPDATE t SET v = 1", "VACUUM t");
      assertThat(app.database.query(leased)).isEqualTo("t");
      assertThat(Sql.query(connection, "SELECT sum(v) FROM t")).isEqualTo("0");
    }
    await().until(() -> app.database.query(leased).equals("f"));
    assertThat(
            app.database.query(
                "SELECT backend_xmin FROM pg_stat_activity, txcache.status() WHERE pid = holder_pid"))
        .isIn("null", "");
  }

  @Test
  void aDeadSubscribersLeaseIsDropped() throws SQLException {
    String leased = "SELECT oldest_leased_pin IS NOT NULL FROM txcache.status()";
    try (Connection subscriber = app.database.connect()) {
      await()
          .until(
              () -> {
                Sql.query(subscriber, "SELECT txcache.feed(?, 1, 0, 0, 1)", Replies.VERSION);
                return app.database.query(leased).equals("t");
              });
    }
    await().atMost(Duration.ofSeconds(5)).until(() -> app.database.query(leased).equals("f"));
  }
}
