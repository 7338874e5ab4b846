package dev.txcache.failover.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Prepared siblings through crashes, replication and promotion. */
@Tag("slow")
class RecoveryTest extends SiblingCase {
  private static final Cluster CLUSTER = new Cluster().withSiblings(Servers.installedMajor());

  @BeforeAll
  static void start() {
    CLUSTER
        .start()
        .restartWith(
            "fsync = off", "wal_level = logical", "wal_consistency_checking = 'heap,heap2,btree'");
  }

  @AfterAll
  static void stop() {
    CLUSTER.close();
  }

  @Override
  Cluster cluster() {
    return CLUSTER;
  }

  private void killAndRestart() {
    CLUSTER.kill();
    CLUSTER.start();
  }

  @ParameterizedTest
  @CsvSource({
    "1, none",
    "2, none",
    "1, kill",
    "2, kill",
    "1, checkpoint and kill",
    "2, checkpoint and kill"
  })
  void eitherOfTwoPreparedSiblingsCanWin(int winner, String crash) {
    preparePair();
    if (crash.contains("checkpoint")) {
      database.execute("CHECKPOINT");
    }
    if (crash.contains("kill")) {
      killAndRestart();
    }
    assertThat(instances()).isEqualTo("prepared,r1;prepared,r2");
    Servers.assertSound(database);
    assertRows("1,100;2,100;3,100");
    CompletableFuture<String> update = session().blocked(TIMES_TEN);
    CompletableFuture<String> insert = session().blocked("INSERT INTO u VALUES ('k', 9)");

    commit(winner);
    assertThat(update.join()).isEqualTo("10" + winner + "0");
    assertThat(insert.join()).startsWith("23505");
    assertThat(database.query("TABLE u")).isEqualTo("k," + winner);
    assertRows("1,10" + winner + "0;2,100;3,100");
    assertThat(instances()).isEqualTo("committed,r" + winner);
    assertSettledAndSound();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 3})
  void aCommitThatCrashesCanBeRepeated(int stamps) {
    prepared(1, "UPDATE t SET v = v + #");
    prepared(2, "UPDATE t SET v = v + #");
    assertThat(
            session().run("SET mip.crash_after_stamps = " + stamps + "; COMMIT PREPARED " + gid(2)))
        .startsWith("08");
    killAndRestart();
    assertThat(instances()).isEqualTo("prepared,r2");
    assertRows("1,100;2,100;3,100");
    running("").expect("UPDATE t SET v = v + 3 RETURNING v", "103;103;103").ok(prepare(3));
    CompletableFuture<String> update = session().blocked(TIMES_TEN);
    commit(2);
    assertThat(update.join()).isEqualTo("1020");
    assertRows("1,1020;2,102;3,102");
    assertSettledAndSound();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void threeSiblingsWithSavepointsKeyChangesAndReinserts(int winner) {
    for (int i = 1; i <= 3; i++) {
      running(
              """
              SAVEPOINT a; UPDATE t SET v = 0; ROLLBACK TO a;
              SAVEPOINT b; UPDATE t SET v = v + # WHERE id = 1; RELEASE b; UPDATE t SET v = v + # WHERE id = 1;
              UPDATE t SET id = 20 WHERE id = 2; DELETE FROM t WHERE id = 3; INSERT INTO t VALUES (3, #)
              """
                  .replace("#", "" + i))
          .expect("SELECT id, v FROM t ORDER BY 1", "1,%d;3,%d;20,100".formatted(100 + 2 * i, i))
          .ok(prepare(i));
      if (i == 2 && winner == 3) {
        killAndRestart();
      }
    }
    if (winner == 2) {
      killAndRestart();
    }
    CompletableFuture<String> update = session().blocked(TIMES_TEN);
    commit(winner);
    update.join();
    assertRows("1,%d;3,%d;20,100".formatted(1000 + 20 * winner, winner));
    assertSettledAndSound();
  }

  @Test
  void anOriginalThatDiedInACrashIsNotTakenForCommitted() {
    running("UPDATE t SET v = 1 WHERE id = 1");
    prepared(2, "UPDATE t SET v = 2 WHERE id = 1");
    killAndRestart();
    CompletableFuture<String> update = session().blocked(TIMES_TEN);
    rollBack(2);
    assertThat(update.join()).isEqualTo("1000");
    assertSettledAndSound();
  }

  @Test
  void withoutTheExtensionCoreRefusesToCommitASibling() {
    preparePair();
    CLUSTER.restartWith("shared_preload_libraries = txcache");
    try {
      assertThat(session().run("COMMIT PREPARED " + gid(2)))
          .contains("only by the mip extension", "shared_preload_libraries");
      assertThat(session().run(begin())).contains("must be loaded when the server starts");
      rollBack(1);
    } finally {
      CLUSTER.restartWith("shared_preload_libraries = DEFAULT");
    }
    commit(2);
    assertRows("1,102;2,100;3,100");
    assertSettledAndSound();
  }

  @Test
  void logicalDecodingShowsOnlyTheWinner() {
    database.execute("SELECT pg_create_logical_replication_slot('s', 'test_decoding')");
    for (int i = 1; i <= 2; i++) {
      prepared(i, "UPDATE t SET v = v + # WHERE id = 1; DELETE FROM t WHERE id = 2");
    }
    commit(2);
    assertThat(
            database.query(
                "SELECT data FROM pg_logical_slot_get_changes('s', NULL, NULL) WHERE data LIKE 'table public%'"))
        .isEqualTo(
            "table public.t: UPDATE: id[integer]:1 v[integer]:102 big[text]:null;table public.t: DELETE: id[integer]:2");
    database.execute("SELECT pg_drop_replication_slot('s')");
  }

  @Test
  void anUnpatchedStandbyReplaysSiblings() {
    Path stock = Servers.stockBin();
    try (Cluster standby = CLUSTER.standby()) {
      standby.stop();
      standby.startOn(stock);
      for (int i = 1; i <= 2; i++) {
        prepared(
            i,
            "UPDATE t SET v = v + #, big = repeat('#', 9000) WHERE id = 3; DELETE FROM t WHERE id = 2");
      }
      commit(2);
      request = "second";
      preparePair();
      Servers.awaitReplay(CLUSTER, standby);
      commit(1);
      assertThat(standby.log()).doesNotContain("inconsistent page");
      database = standby.database(database.name());
      assertThat(database.query("SELECT id, v FROM t WHERE id > 1")).isEqualTo("3,102");
      Servers.assertSound(database);
    }
  }

  @Test
  void aPromotedStandbyCommitsASiblingAndStockPostgresOpensItsData() {
    Path stock = Servers.stockBin();
    try (Cluster standby = CLUSTER.standby()) {
      preparePair();
      Servers.awaitReplay(CLUSTER, standby);
      standby.admin().execute("SELECT pg_promote()");
      commit(1);
      database = standby.database(database.name());
      CompletableFuture<String> update = session().blocked(TIMES_TEN);
      commit(2);
      assertThat(update.join()).isEqualTo("1020");
      standby.stop();
      standby.startOn(stock);
      assertRows("1,1020;2,100;3,100");
      assertSettledAndSound();
    }
  }
}
