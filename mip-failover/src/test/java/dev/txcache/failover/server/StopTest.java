package dev.txcache.failover.server;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;

/** A loser's transaction is rolled back, whatever it is doing, and its session lives on. */
@Tag("slow")
class StopTest extends SiblingCase {
  private static final String OWN_ROWS = "UPDATE t SET v = 1 WHERE id IN (1, 2);";

  @Override
  Cluster cluster() {
    return Servers.patched();
  }

  private void commitASibling() {
    prepared(2, "UPDATE t SET v = 2 WHERE id = 1");
    commit(2);
    session().expect("SELECT v FROM t WHERE id = 2 FOR UPDATE NOWAIT", "100");
  }

  private void assertGoesOn(Session loser) {
    assertThat(loser.run("UPDATE t SET v = 9")).matches("(?s)(MP005|25P02).*");
    loser.ok("ROLLBACK").expect("SELECT v FROM t WHERE id = 1", "2");
    assertThat(loser.run("BEGIN; SELECT 1 / 0")).startsWith("22012");
    assertThat(loser.run("SELECT 1")).startsWith("25P02");
    loser.ok("ROLLBACK");
    assertRows("1,2;2,100;3,100");
    assertSettledAndSound();
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      "" | SELECT 1
      SAVEPOINT a; SAVEPOINT b; DELETE FROM t | ROLLBACK TO a
      SAVEPOINT a; SELECT 1 / 0 | ROLLBACK TO a
      DECLARE c CURSOR FOR SELECT * FROM t; MOVE c | FETCH c
      SELECT mip.vote('mip:i3:main:r', 3, 'f', 'r') | PREPARE TRANSACTION 'mip'
      """)
  void anIdleLoserIsToldAtItsNextCommand(String before, String next) {
    Session loser = running(OWN_ROWS);
    loser.run(before);
    commitASibling();
    assertThat(loser.run(next)).startsWith("MP005");
    assertGoesOn(loser);
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "SELECT pg_sleep(600)",
        "SAVEPOINT s; SELECT pg_sleep(600)",
        "SELECT stubborn()",
        "SELECT pg_advisory_xact_lock(1)"
      })
  void aLosersStatementFails(String statement) {
    database.execute(
        "CREATE FUNCTION stubborn() RETURNS void LANGUAGE plpgsql AS 'BEGIN LOOP BEGIN PERFORM pg_sleep(600); EXCEPTION WHEN OTHERS THEN END; END LOOP; END'");
    session().ok("SELECT pg_advisory_lock(1)");
    Session loser = running(OWN_ROWS + "SET LOCAL lock_timeout = 0");
    CompletableFuture<String> answer = Shop.inBackground(() -> loser.run(statement));
    awaitWait("'PgSleep', 'advisory'");
    commitASibling();
    assertThat(answer.join()).startsWith("MP005");
    assertGoesOn(loser);
  }

  private void awaitWait(String events) {
    Servers.awaitSessions(database, "state = 'active' AND wait_event IN (" + events + ")", 1);
  }

  @Test
  void onlyASessionThatIsStalledInACommandIsEnded() throws SQLException {
    Connection loser = database.connect();
    try {
      Sql.execute(loser, begin() + OWN_ROWS);
      CopyIn copy = loser.unwrap(PGConnection.class).getCopyAPI().copyIn("COPY u FROM STDIN");
      awaitWait("'ClientRead'");
      commitASibling();
      assertThatThrownBy(copy::endCopy).isInstanceOf(SQLException.class);
      soon()
          .until(
              () ->
                  database
                      .query(
                          "SELECT sessions_killed FROM pg_stat_database WHERE datname = current_database()")
                      .equals("1"));
    } finally {
      loser.abort(Runnable::run);
    }
  }

  @Test
  void aStopNeverReachesTheSessionsNextTransaction() {
    AtomicBoolean isOver = new AtomicBoolean();
    Session stopper = session();
    CompletableFuture<Void> stops =
        Shop.inBackground(
            () -> {
              while (!isOver.get()) {
                assertThat(stopper.run("SELECT count(*) FROM mip.instances('r', true)"))
                    .matches("\\d");
              }
              return null;
            });
    Session busy = session();
    try {
      for (int stopped = 0; stopped < 200 && !stops.isDone(); ) {
        String answer = busy.run(begin() + OWN_ROWS);
        assertThat(answer).matches("(?s)|MP005.*");
        stopped += answer.isEmpty() ? 0 : 1;
        // The rollback itself may be what the stop lands on.
        if (!busy.run("ROLLBACK").isEmpty()) {
          busy.ok("ROLLBACK");
        }
        busy.ok("BEGIN; SELECT mip.begin('another'); UPDATE t SET v = 3; ROLLBACK");
      }
    } finally {
      isOver.set(true);
    }
    stops.join();
    assertRows("1,100;2,100;3,100");
  }
}
