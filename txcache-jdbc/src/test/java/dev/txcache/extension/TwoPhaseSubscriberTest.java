package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A logical subscriber prepares and commits transactions without running any statement. */
@Tag("slow")
class TwoPhaseSubscriberTest {
  /** More than the extension keeps room for, on a server of this size. */
  private static final int TRANSACTIONS = 1200;

  @Test
  void itsPreparedTransactionsInvalidateAndFillNothing() throws SQLException {
    try (Cluster publishing = new Cluster().start();
        Cluster subscribing = new Cluster().start()) {
      publishing.restartWith("wal_level = logical", "fsync = off");
      subscribing.restartWith(
          "max_connections = 20", "max_prepared_transactions = 5", "fsync = off");
      Database publisher = publishing.admin();
      Database subscriber = subscribing.newDatabase();
      publisher.execute("CREATE TABLE t (v int)", "CREATE PUBLICATION everything FOR ALL TABLES");
      subscriber.execute(
          "CREATE TABLE t (v int)",
          "CREATE SUBSCRIPTION copy CONNECTION '%s' PUBLICATION everything WITH (two_phase, copy_data = false)"
              .formatted(publishing.connectionString("postgres")));
      Polls.soon()
          .until(
              () -> subscriber.query("SELECT subtwophasestate FROM pg_subscription").equals("e"));

      try (App app = new App(subscriber);
          Connection writer = publisher.connect()) {
        Probe value = app.probe("SELECT v FROM t").loads("");
        for (int i = 1; i <= TRANSACTIONS; i++) {
          Sql.execute(
              writer,
              "BEGIN; TRUNCATE t; INSERT INTO t VALUES (" + i + "); PREPARE TRANSACTION 'next'",
              "COMMIT PREPARED 'next'");
        }
        Polls.soon().untilAsserted(() -> value.hits("" + TRANSACTIONS));
        app.outside("CREATE TABLE fresh AS SELECT 1 v");
        assertThat(subscriber.query("TABLE fresh")).isEqualTo("1");
        value.hits("" + TRANSACTIONS);
      }
    }
  }
}
