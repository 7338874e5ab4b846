package dev.txcache.failover.server;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Siblings share rows, and everybody else sees one transaction. */
@Tag("slow")
class RowsTest extends SiblingCase {
  @Override
  Cluster cluster() {
    return Servers.patched();
  }

  @Test
  void aSiblingPassesAQueuedOutsiderWhoThenWaitsForItToo() {
    Session original = running("UPDATE t SET v = v + 1 WHERE id = 1");
    Session outsider = session();
    CompletableFuture<String> update = outsider.blocked(TIMES_TEN);
    prepared(2, "UPDATE t SET v = v + 2 WHERE id = 1");
    original.expect("SELECT v FROM t WHERE id = 1", "101").close();
    soon().until(() -> instances().equals("prepared,r2"));
    outsider.assertBlocked(update);
    database.execute("VACUUM t");
    commit(2);
    assertThat(update.join()).isEqualTo("1020");
    assertSettledAndSound();
  }

  @Test
  void aRunningLoserIsStoppedAndLeavesNothing() {
    Session original = running("UPDATE t SET v = 1 WHERE id IN (1, 2)");
    prepared(2, "UPDATE t SET v = 2 WHERE id IN (1, 3)");
    assertThat(instances()).isEqualTo("prepared,r2;running,null");
    commit(2);
    assertThat(original.run("SELECT 1")).startsWith("MP005");
    assertRows("1,2;2,100;3,2");
    assertSettledAndSound();
  }

  @Test
  void anOutsiderWaitsUntilTheLastSiblingHasRolledBack() {
    preparePair();
    Session outsider = session();
    CompletableFuture<String> update = outsider.blocked(TIMES_TEN);
    rollBack(1);
    outsider.assertBlocked(update);
    rollBack(2);
    assertThat(update.join()).isEqualTo("1000");
    assertSettledAndSound();
  }

  @Test
  void vacuumDoesNotShowASiblingItsOwnDeletedRow() {
    prepared(1, "SELECT FROM t WHERE id = 1 FOR UPDATE");
    Session sibling = running("DELETE FROM t WHERE id = 1");
    rollBack(1);
    database.execute("VACUUM FREEZE t");
    sibling
        .expect("SELECT id FROM t ORDER BY 1", "2;3")
        .expect(
            "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SELECT id FROM t ORDER BY 1",
            "2;3")
        .ok(prepare(2));
    commit(2);
    assertRows("2,100;3,100");
    assertSettledAndSound();
  }

  @Test
  void aParallelPlanSeesTheSiblingsOwnWrites() {
    prepared(1, "UPDATE t SET v = 1");
    String setting =
        database.query(
            "SELECT name FROM pg_settings WHERE name IN ('force_parallel_mode', 'debug_parallel_query')");
    running("UPDATE t SET v = 2; SET LOCAL " + setting + " = on")
        .expect("SELECT count(*), sum(v) FROM t", "3,6");
    rollBack(1);
  }

  @Test
  void aSiblingsOwnDuplicatesStillFailAndAJoinUpdatesOnce() {
    prepared(1, "UPDATE t SET v = 1; INSERT INTO u VALUES ('k', 1)");
    assertThat(running("INSERT INTO u VALUES ('k', 2)").run("INSERT INTO u VALUES ('k', 2)"))
        .startsWith("23505");
    assertThat(running("").run("INSERT INTO t VALUES (1, 1)")).startsWith("23505");
    running("")
        .expect(
            "UPDATE t SET v = v + 1 FROM generate_series(1, 3) WHERE id = 1 RETURNING v", "101");
    rollBack(1);
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void upsertsMergesExclusionsAndPartitionMoves(int winner) {
    session()
        .ok(
            """
        CREATE TABLE x (r int4range, EXCLUDE USING gist (r WITH &&));
        CREATE TABLE parts (id int PRIMARY KEY, v int) PARTITION BY RANGE (id);
        CREATE TABLE low PARTITION OF parts FOR VALUES FROM (0) TO (10);
        CREATE TABLE high PARTITION OF parts FOR VALUES FROM (10) TO (20); INSERT INTO parts VALUES (1, 0)
        """);
    for (int i = 1; i <= 2; i++) {
      prepared(
          i,
          """
          SELECT FROM t WHERE id = 3 FOR UPDATE NOWAIT; UPDATE t SET v = # WHERE id = 3;
          INSERT INTO t VALUES (1, 0) ON CONFLICT (id) DO UPDATE SET v = t.v + #;
          INSERT INTO u VALUES ('k', #) ON CONFLICT DO NOTHING; INSERT INTO x VALUES ('[#,9)'); UPDATE parts SET id = 10 + #;
          MERGE INTO t USING (VALUES (2)) s (id) ON t.id = s.id WHEN MATCHED THEN UPDATE SET v = v + #
          """);
    }
    session().ok("SELECT id FROM t FOR UPDATE SKIP LOCKED");
    commit(winner);
    assertRows("1,10#;2,10#;3,#".replace("#", "" + winner));
    session().expect("TABLE u; TABLE x; TABLE parts", "k,# [#,9) 1#,0".replace("#", "" + winner));
    assertSettledAndSound();
  }

  @ParameterizedTest
  @CsvSource({"1, 1", "2, 2", "3, o"})
  void toastedValuesAreNeitherLostNorLeaked(int winner, String letter) {
    database.execute("UPDATE t SET big = repeat('o', 9000)");
    for (int i = 1; i <= 3; i++) {
      prepared(
          i,
          "UPDATE t SET "
              + (i < 3 ? "big = repeat('#', 9000)" : "v = 3")
              + " WHERE id = 1; DELETE FROM t WHERE id = 2");
    }
    commit(winner);
    assertSettledAndSound();
    session()
        .expect("SELECT left(big, 1), length(big) FROM t ORDER BY id", letter + ",9000;o,9000")
        .expect("SELECT count(DISTINCT chunk_id) FROM " + toast(), "2");
  }

  @Test
  void anOutsidersKeyShareLockFollowsTheShadow() {
    Session sharer = session().ok("BEGIN; INSERT INTO child VALUES (1, 1)");
    for (int i = 1; i <= 2; i++) {
      prepared(i, "INSERT INTO child VALUES (2, 1); UPDATE parent SET v = v + #");
    }
    commit(2);
    CompletableFuture<String> delete =
        session().ok("DELETE FROM child").blocked("DELETE FROM parent");
    sharer.ok("COMMIT");
    assertThat(delete.join()).startsWith("23503");
    assertSettledAndSound();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void oneDeletesAParentWhileTheOtherAddsAChild(int winner) {
    prepared(1, "DELETE FROM parent");
    prepared(2, "INSERT INTO child VALUES (1, 1)");
    CompletableFuture<String> insert =
        session().blocked("INSERT INTO child VALUES (5, 1) RETURNING id");
    commit(winner);
    assertThat(insert.join()).startsWith(winner == 1 ? "23503" : "5");
    assertSettledAndSound();
  }

  @Test
  void anOlderSnapshotKeepsItsRowAndCannotUpdateIt() {
    Session reader = session().expect("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1", "1");
    for (int i = 1; i <= 2; i++) {
      session()
          .ok(
              "SET default_transaction_isolation = 'repeatable read';"
                  + begin()
                  + "UPDATE t SET v = 0 WHERE id = 1"
                  + prepare(i));
    }
    commit(2);
    assertThat(reader.expect("SELECT v FROM t WHERE id = 1", "100").run(TIMES_TEN))
        .startsWith("40001");
  }

  @Test
  void aDeadlockBetweenAShadowerAndAnOutsiderIsDetected() {
    prepared(1, "UPDATE t SET v = 1 WHERE id = 1");
    Session sibling = running("UPDATE t SET v = 2 WHERE id = 1");
    rollBack(1);
    CompletableFuture<String> outsider =
        session().ok("BEGIN; UPDATE t SET v = 9 WHERE id = 2").blocked(TIMES_TEN);
    assertThat(sibling.run("UPDATE t SET v = 2 WHERE id = 2") + outsider.join()).contains("40P01");
  }

  @Test
  void aWaitCycleThroughAPreparedSiblingEndsByDefault() {
    prepared(1, "UPDATE t SET v = 1 WHERE id = 1");
    CompletableFuture<String> outsider =
        session().ok("BEGIN; UPDATE t SET v = 9 WHERE id = 2").blocked(TIMES_TEN);
    running("").expect("SHOW lock_timeout", "5s");
    assertThat(
            session()
                .run("SET mip.lock_timeout = 200;" + begin() + "UPDATE t SET v = 2 WHERE id = 2"))
        .startsWith("55P03");
    rollBack(1);
    assertThat(outsider.join()).isEqualTo("1000");
  }

  @Test
  void bothUpdatesAtACursorApply() {
    prepared(1, "UPDATE t SET v = 1");
    running("DECLARE k CURSOR FOR SELECT FROM t WHERE id = 1 FOR UPDATE; FETCH k")
        .ok("UPDATE t SET v = v + 1 WHERE CURRENT OF k;".repeat(2))
        .expect("SELECT v FROM t WHERE id = 1", "102");
    rollBack(1);
  }

  @Test
  void aKeySharerOutwaitsAnAbortedShadowWhileTheOriginalIsPrepared() {
    prepared(1, "UPDATE parent SET v = #");
    prepared(2, "UPDATE parent SET v = #");
    CompletableFuture<String> insert = session().blocked("INSERT INTO child VALUES (1, 1)");
    rollBack(2);
    assertThat(insert.join()).isEmpty();
    commit(1);
    assertSettledAndSound();
  }

  @Test
  void aKeyShareLockFollowsItsChainIntoASibling() {
    Session gate = session().ok("SELECT pg_advisory_lock(1)");
    CompletableFuture<String> share =
        running("")
            .blocked(
                "SELECT v FROM parent WHERE pg_advisory_xact_lock_shared(1) IS NOT NULL FOR KEY SHARE");
    database.execute("UPDATE parent SET v = 5");
    prepared(1, "DELETE FROM parent");
    gate.close();
    assertThat(share.join()).isEqualTo("5");
    rollBack(1);
  }

  @Test
  void aLockerUpdatesAfterTheUpdaterBesideItHasAborted() {
    prepared(1, "UPDATE t SET v = 1 WHERE id = 1");
    Session sibling = running("SELECT FROM t WHERE id = 1 FOR NO KEY UPDATE");
    rollBack(1);
    sibling.ok("UPDATE t SET v = 2, big = repeat('x', 9000) WHERE id = 1" + prepare(2));
    commit(2);
    assertRows("1,2;2,100;3,100");
    assertSettledAndSound();
  }

  @Test
  void aSiblingArrivesWhileTheOriginalHasLetGoOfThePageToToast() {
    Session gate = session().ok("BEGIN; REINDEX TABLE " + toast());
    Session original = running("");
    CompletableFuture<String> update =
        original.blocked("UPDATE t SET big = repeat('x', 9000) WHERE id = 1");
    Session sibling = running("UPDATE t SET v = 2 WHERE id = 1");
    gate.ok("ROLLBACK");
    assertThat(update.join()).isEmpty();
    original.ok(prepare(1));
    sibling.ok(prepare(2));
    commit(2);
    assertRows("1,2;2,100;3,100");
    assertSettledAndSound();
  }

  private String toast() {
    return database.query("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 't'");
  }
}
