package dev.txcache.failover.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Why amcheck can miss TOAST values on a standby after its primary's crash. No sibling is involved.
 */
@Tag("slow")
class StandbyAmcheckTest {
  private static final String AMCHECK = "SELECT msg FROM verify_heapam('t', check_toast => true)";
  private static final String XMIN = "SELECT pg_snapshot_xmin(pg_current_snapshot())";

  @Test
  void aCrashedTransactionHoldsBackTheStandbysHorizonUntilItHearsWhoIsRunning() {
    try (Cluster primary = new Cluster().start();
        Cluster standby = primary.standby()) {
      Database database = primary.admin();
      database.execute(
          "CREATE EXTENSION amcheck",
          "CREATE TABLE t (big text) WITH (autovacuum_enabled = off)",
          "ALTER TABLE t ALTER big SET STORAGE external",
          "INSERT INTO t VALUES (repeat('a', 9000))",
          "BEGIN",
          "CREATE TABLE older ()",
          "PREPARE TRANSACTION 'older'");
      String crashed;
      try (Session session = new Session(database)) {
        crashed = session.run("BEGIN; INSERT INTO t VALUES ('lost'); SELECT pg_current_xact_id()");
        Servers.awaitReplay(primary, standby);
        primary.kill();
      }
      primary.start();

      // It would otherwise tell the standby who is running, within 15 s.
      String writer =
          database.query(
              "SELECT pid FROM pg_stat_activity WHERE backend_type = 'background writer'");
      Commands.run("bash", "-c", "kill -STOP " + writer);
      try {
        database.execute("COMMIT PREPARED 'older'", "UPDATE t SET big = 'short'");
        String toast =
            database.query("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'");
        database.execute("VACUUM " + toast);
        Servers.awaitReplay(primary, standby);
        assertThat(database.query(AMCHECK)).isEmpty();
        assertThat(standby.admin().query(XMIN)).isEqualTo(crashed);
        assertThat(standby.admin().query(AMCHECK)).contains("not found in toast table");
        assertThat(standby.admin().query("TABLE t")).isEqualTo("short");
      } finally {
        Commands.run("bash", "-c", "kill -CONT " + writer);
      }

      database.execute("CHECKPOINT");
      Servers.awaitReplay(primary, standby);
      assertThat(standby.admin().query(XMIN)).isNotEqualTo(crashed);
      assertThat(standby.admin().query(AMCHECK)).isEmpty();
    }
  }
}
