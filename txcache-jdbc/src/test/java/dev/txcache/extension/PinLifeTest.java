package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.extension.EnterCall;
import dev.txcache.internal.source.extension.Replies;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A leased pin stays enterable, and stays the same snapshot, however busy the database is. */
class PinLifeTest {
  private static final String ROWS = "SELECT string_agg(v::text, ' ' ORDER BY v) FROM t";

  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 0 v");

  /** Each round ends a transaction and then asks for a pin, as a miss on a busy database does. */
  private void takePins(int count) throws SQLException {
    app.outside(
        "SET synchronous_commit = off",
        """
        DO $$ BEGIN FOR i IN 1..%d LOOP
          PERFORM txcache.feed(%d, 1, 0, 0, 0), pg_current_xact_id(); COMMIT;
        END LOOP; END $$
        """
            .formatted(count, Replies.VERSION));
  }

  private long newestPin() {
    return Long.parseLong(app.database.query("SELECT newest_pin FROM txcache.status()"));
  }

  /** Opens a transaction that has taken a hit which no later pin can match. */
  private Connection outdatedReader() throws SQLException {
    String before = app.database.query(ROWS);
    Probe rows = app.probe(ROWS).loads(before);
    Connection reader = app.readOnly();
    rows.hits(before);
    app.outside("UPDATE t SET v = v + 1");
    return reader;
  }

  @Test
  void itOutlivesTensOfThousandsOfLaterPins() throws SQLException {
    try (Connection reader = outdatedReader()) {
      takePins(40_000);
      app.database.execute("VACUUM t");
      assertThat(newestPin()).isGreaterThan(40_000);
      assertThat(Sql.query(reader, ROWS)).isEqualTo("0");
    }
  }

  @Test
  void itOutlivesPinsThatListManyTransactions() throws SQLException {
    List<Connection> writers = new ArrayList<>();
    try (Connection reader = outdatedReader()) {
      for (int i = 0; i < 10; i++) {
        writers.add(app.database.connect());
        Sql.execute(writers.get(i), "BEGIN;" + "SAVEPOINT s; INSERT INTO t VALUES (9);".repeat(60));
      }
      takePins(1000);
      assertThat(Sql.query(reader, ROWS)).isEqualTo("0");
    } finally {
      for (Connection writer : writers) {
        writer.close();
      }
    }
  }

  @Test
  void itOutlivesTheFeedsConnection() throws SQLException {
    String feeds =
        "FROM pg_stat_activity WHERE datname = current_database() AND pid <> pg_backend_pid()"
            + " AND query LIKE '%txcache.feed%'";
    try (Connection reader = outdatedReader()) {
      String pid = app.database.query("SELECT pid " + feeds);
      app.database.execute("SELECT pg_terminate_backend(" + pid + ")");
      Polls.soon()
          .until(() -> !List.of("", pid).contains(app.database.query("SELECT pid " + feeds)));
      app.outside("VACUUM t");
      assertThat(Sql.query(reader, ROWS)).isEqualTo("0");
    }
  }

  @Test
  @Tag("slow")
  void pinsAreRationedBeforeTheyRunOut() throws SQLException {
    try (Connection reader = outdatedReader()) {
      takePins(225_000);
      long start = System.nanoTime();
      long before = newestPin();
      takePins(1000);
      long taken = newestPin() - before;
      assertThat(taken).isBetween(1L, (System.nanoTime() - start) / 1_000_000 + 1);
      assertThat(Sql.query(reader, ROWS)).isEqualTo("0");
    }
  }

  @Test
  void everyPinStillShowsWhatItShowedWhenItWasNew() throws SQLException {
    Random random = new Random(41);
    List<Connection> writers = new ArrayList<>();
    Map<SourceConnection.Entered, String> seen = new LinkedHashMap<>();
    try (Connection lease = outdatedReader();
        Connection session = app.database.connect()) {
      for (int i = 0; i < 6; i++) {
        writers.add(app.database.connect());
        writers.get(i).setAutoCommit(false);
      }
      for (int step = 1; step <= 400; step++) {
        Connection writer = writers.get(random.nextInt(writers.size()));
        String insert = "INSERT INTO t VALUES (" + step + ");";
        switch (random.nextInt(10)) {
          case 0, 1, 2 -> writer.commit();
          case 3 -> writer.rollback();
          case 4 -> Sql.execute(writer, "SAVEPOINT s;" + insert + "ROLLBACK TO s");
          case 5 -> Sql.execute(writer, ("SAVEPOINT s;" + insert).repeat(step % 9 == 0 ? 70 : 2));
          default -> Sql.execute(writer, insert);
        }
        String present = Sql.query(session, ROWS);
        seen.put(enter(session, 0, 0), present);
        assertThat(Sql.query(session, ROWS)).isEqualTo(present);
        Sql.execute(session, "COMMIT");
      }
      for (Connection writer : writers) {
        writer.commit();
        writer.close();
      }

      assertThat(seen.values().stream().distinct()).hasSizeGreaterThan(40);
      for (Map.Entry<SourceConnection.Entered, String> pin : seen.entrySet()) {
        long number = pin.getKey().pin();
        assertThat(enter(session, pin.getKey().era(), number).pin()).isEqualTo(number);
        assertThat(Sql.query(session, ROWS)).as("pin " + number).isEqualTo(pin.getValue());
        Sql.execute(session, "COMMIT");
      }
      assertThat(Sql.query(lease, ROWS)).isEqualTo("0");
    }
  }

  private static SourceConnection.Entered enter(Connection session, long era, long pin)
      throws SQLException {
    try (Statement statement = session.createStatement()) {
      statement.execute("BEGIN");
      ResultSet row =
          statement.executeQuery(
              new EnterCall(1, new SourceConnection.Request(era, 0, pin, true)).literalSql());
      row.next();
      return (SourceConnection.Entered) Replies.ofEnter(row.getBytes(1), sequence -> {});
    }
  }
}
