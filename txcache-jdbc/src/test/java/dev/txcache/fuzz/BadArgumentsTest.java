package dev.txcache.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.source.extension.Replies;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import dev.txcache.testing.TestOptions;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.regex.Pattern;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * The extension's functions with hostile arguments in every kind of transaction, on a server that
 * checks its assertions.
 */
@Tag("slow")
class BadArgumentsTest {
  private static final int SESSIONS = 3;

  /** Each CALL becomes one of the functions, and each ERA, PIN and ANY a number. */
  private static final List<String> STATEMENTS =
      List.of(
          "SELECT CALL",
          "SELECT CALL",
          "SELECT CALL",
          "SELECT CALL, CALL",
          "SELECT txcache.enter(ANY, ERA, PIN, PIN, true)",
          "SELECT CALL, (SELECT count(*) FROM item) FROM item WHERE id < 4",
          "SELECT * FROM item WHERE id = 1 AND CALL IS NOT NULL",
          "SELECT CALL FROM item WHERE id = 2 FOR UPDATE",
          "UPDATE item SET n = n + 1 WHERE id = 3 RETURNING CALL",
          "WITH w AS (INSERT INTO item SELECT max(id) + 1, 0 FROM item) SELECT CALL",
          "EXPLAIN ANALYZE SELECT CALL",
          "COPY (SELECT CALL) TO '/dev/null'",
          "CREATE TEMP TABLE IF NOT EXISTS made AS SELECT CALL AS result",
          "DO $$ BEGIN PERFORM CALL; PERFORM count(*) FROM item; PERFORM 1 / 0; EXCEPTION WHEN OTHERS THEN PERFORM CALL; END $$",
          "DO $$ BEGIN PERFORM CALL; COMMIT; PERFORM CALL; PERFORM count(*) FROM item; ROLLBACK; END $$",
          "DO $$ DECLARE r record; BEGIN FOR r IN SELECT id, CALL FROM item LIMIT 2 LOOP PERFORM CALL; COMMIT; END LOOP; END $$",
          "SELECT parallel($q$SELECT CALL$q$) FROM item WHERE id < 3",
          "DECLARE c CURSOR WITH HOLD FOR SELECT CALL FROM item WHERE id < 9",
          "FETCH 2 FROM c",
          "CLOSE ALL",
          "SELECT count(*) FROM item",
          "SELECT pg_export_snapshot()",
          "UPDATE item SET n = n + 1 WHERE id = 4",
          "BEGIN",
          "BEGIN READ ONLY",
          "BEGIN ISOLATION LEVEL REPEATABLE READ",
          "BEGIN ISOLATION LEVEL SERIALIZABLE",
          "SET TRANSACTION READ WRITE",
          "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
          "SAVEPOINT s",
          "ROLLBACK TO s",
          "RELEASE s",
          "COMMIT",
          "COMMIT AND CHAIN",
          "ROLLBACK",
          "PREPARE TRANSACTION 'p'",
          "COMMIT PREPARED 'p'",
          "SET force_parallel_mode = on",
          "SET ROLE stranger",
          "DISCARD ALL",
          "RESET ALL",
          "RESET ROLE",
          "VACUUM item",
          "ALTER TABLE item SET (fillfactor = 90)");

  private final Random random = new Random(TestOptions.seed("fuzz.seed"));

  @Test
  @Timeout(86_400)
  void noneHarmsTheServerOrTheCache() throws SQLException {
    try (Cluster cluster = new Cluster().withSiblings().start()) {
      Database database = cluster.admin();
      assertThat(database.query("SHOW debug_assertions")).isEqualTo("on");
      database.execute(
          "ALTER SYSTEM SET lock_timeout = '5ms'",
          "SELECT pg_reload_conf()",
          "CREATE TABLE item AS SELECT id, 0 n FROM generate_series(1, 20) id",
          "CREATE ROLE stranger",
          "GRANT ALL ON item TO stranger",
          "CREATE FUNCTION parallel(query text) RETURNS int PARALLEL SAFE LANGUAGE plpgsql AS 'BEGIN EXECUTE query; RETURN 1; END'");
      try (App app = new App(database)) {
        Probe probe = app.probe("SELECT n FROM item WHERE id = 10").loads("0");
        String era = database.query("SELECT era FROM txcache.status()");
        assault(database, era);
        assertThat(cluster.log()).doesNotContain("TRAP", "PANIC", "leak", "still active");
        assertThat(database.query("SELECT era FROM txcache.status()")).isEqualTo(era);
        // A transaction may have been left prepared, and its locks would stop the DDL that ends the
        // entry.
        if (!database.query("SELECT gid FROM pg_prepared_xacts").isEmpty()) {
          database.execute("ROLLBACK PREPARED 'p'");
        }
        app.outside("ALTER TABLE item ALTER n TYPE bigint");
        probe.loads("0");
        app.outside("UPDATE item SET n = 1 WHERE id = 10");
        probe.loads("1");
      }
    }
  }

  private void assault(Database database, String era) throws SQLException {
    List<Connection> sessions = new ArrayList<>();
    Deque<String> recent = new ArrayDeque<>();
    int runs = TestOptions.count("fuzz.runs", 10_000);
    int succeeded = 0;
    try (Connection watcher = database.connect()) {
      while (sessions.size() < SESSIONS) {
        sessions.add(database.connect());
      }
      for (int run = 0; run < runs; run++) {
        int session = random.nextInt(SESSIONS);
        String sql =
            fill(
                pick(STATEMENTS),
                era,
                Long.parseLong(Sql.query(watcher, "SELECT newest_pin FROM txcache.status()")));
        recent.add(session + ": " + sql);
        if (recent.size() > 40) {
          recent.remove();
        }
        try {
          Sql.execute(sessions.get(session), sql);
          succeeded++;
        } catch (SQLException e) {
          assertThat(e.getSQLState())
              .as(
                  () ->
                      e
                          + ", after\n"
                          + String.join("\n", recent)
                          + database
                              .cluster()
                              .log()
                              .lines()
                              .filter(line -> line.contains("TRAP"))
                              .toList())
              .doesNotStartWith("08")
              .doesNotStartWith("57")
              .doesNotStartWith("XX");
          if ("25P02".equals(e.getSQLState())) {
            Sql.execute(sessions.get(session), "ROLLBACK");
          }
        }
      }
    } finally {
      for (Connection session : sessions) {
        session.close();
      }
    }
    assertThat(succeeded).isGreaterThan(runs / 3);
  }

  private String fill(String template, String era, long newestPin) {
    String calls =
        Pattern.compile("CALL")
            .matcher(template)
            .replaceAll(
                found ->
                    pick(
                        List.of(
                            "txcache.feed(" + Replies.VERSION + ", ANY, ERA, PIN, PIN)",
                            "txcache.enter(ANY, ERA, PIN, PIN, true)",
                            "txcache.enter(ANY, ERA, PIN, 0, false)",
                            "txcache.enter(ANY, ERA, PIN, PIN, true)",
                            "txcache.status()::text",
                            "txcache.evict(decode(repeat('%s', %d), 'hex'))"
                                .formatted(
                                    pick(List.of("00", "ff", "0123456789abcdef")),
                                    pick(List.of(0, 1, 15, 16, 32, 100_000))))));
    return Pattern.compile("\\b(ANY|ERA|PIN)\\b")
        .matcher(calls)
        .replaceAll(
            found -> {
              boolean isPlausible = !found.group().equals("ANY") && random.nextInt(4) > 0;
              Object number =
                  isPlausible
                      ? found.group().equals("ERA") ? era : newestPin + random.nextInt(-3, 2)
                      : pick(
                          List.of(
                              0L,
                              1L,
                              -1L,
                              -2L,
                              32_768L,
                              1L << 32,
                              Long.MIN_VALUE,
                              Long.MAX_VALUE,
                              random.nextLong()));
              return random.nextInt(100) == 0 ? "NULL" : "'" + number + "'";
            });
  }

  private <T> T pick(List<T> options) {
    return options.get(random.nextInt(options.size()));
  }
}
