package dev.txcache.failover.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What the extension allows, and how it refuses the rest. */
@Tag("slow")
class RulesTest extends SiblingCase {
  @Override
  Cluster cluster() {
    return Servers.patched();
  }

  @Test
  void instancesPrepareInRisingOrderAndNotAfterTheDecision() {
    Session late = running("UPDATE t SET v = 1");
    prepared(2, "UPDATE t SET v = 2");
    assertThat(late.run(prepare(1))).startsWith("MP002");
    running("SELECT mip.vote('mip:next:main:r', 0, 'f', 'r'); PREPARE TRANSACTION 'mip'");
    assertThat(database.query("SELECT instance FROM mip.instances('r')")).isEqualTo("2;3");
    assertThat(session().run("BEGIN; SELECT mip.begin('r', is_last => true)")).startsWith("MP001");

    commit(2);
    assertThat(instances()).isEqualTo("committed,r2");
    assertThat(session().run(begin())).startsWith("MP001");
    assertThat(session().run("COMMIT PREPARED 'mip:next:main:r'")).startsWith("42704");
    assertSettledAndSound();
  }

  @Test
  void anotherRequestIsNoSibling() {
    prepared(1, "UPDATE t SET v = 1");
    CompletableFuture<String> other =
        session().ok("BEGIN; SELECT mip.begin('R')").blocked(TIMES_TEN);
    commit(1);
    assertThat(other.join()).isEqualTo("10");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      quoteCharacter = '"',
      textBlock =
          """
      BEGIN; SELECT mip.begin('r'); COMMIT | cannot commit in one phase
      BEGIN; SELECT mip.begin('r'); PREPARE TRANSACTION 'x' | must vote before
      BEGIN ISOLATION LEVEL SERIALIZABLE; SELECT mip.begin('r') | cannot be SERIALIZABLE
      BEGIN READ ONLY; SELECT mip.begin('r') | read-only
      SELECT mip.begin('r') | must come first
      BEGIN; DELETE FROM t; SELECT mip.begin('r') | must come first
      BEGIN; SAVEPOINT s; SELECT mip.begin('r') | must come first
      BEGIN; SELECT mip.begin('r'); SELECT mip.begin('r') | must come first
      BEGIN; SELECT mip.begin(NULL) | must not be null
      BEGIN; SELECT mip.begin('') | from 1 to 112 bytes
      BEGIN; SELECT mip.begin(repeat('x', 113)) | from 1 to 112 bytes
      SELECT mip.vote('mip:i:main:r', 0, 'f', 'r') | needs an instance
      BEGIN; SELECT mip.begin('r'); SELECT mip.vote('mip:i:main:other', 0, 'f', 'r') | of the form
      BEGIN; SELECT mip.begin('r'); SELECT mip.vote('mip:i:main:r', 0, 'f', NULL) | may be null
      BEGIN; SELECT mip.begin('r'); SELECT mip.vote('mip:i:main:r', 0, 'f', repeat('x', 262145)) | and a result 262144
      BEGIN; SELECT mip.begin('r'); SELECT mip.instances('r') | inside an instance
      BEGIN; PREPARE TRANSACTION 'mip:i:main:r' | is reserved
      SELECT mip.purge(now() + '1h', '{}', '{}') | in the future
      """)
  void misuseIsRefusedByName(String script, String error) {
    assertThat(session().run(script)).contains(error);
    assertRows("1,100;2,100;3,100");
    assertThat(Servers.prepared(database)).isEqualTo("0");
  }

  @Test
  void aFamilyHasOneFingerprintAndSixteenPreparedInstances() {
    prepared(1, "");
    assertThat(running("").run(prepare(2).replace("'f'", "'g'"))).startsWith("MP004");
    Session session = session();
    for (int i = 2; i <= 16; i++) {
      session.ok(begin() + "UPDATE t SET v = " + i + prepare(i));
    }
    assertThat(session.run(begin() + prepare(17))).contains("16 prepared instances");
    commit(16);
    assertRows("1,16;2,16;3,16");
    assertSettledAndSound();
  }

  @Test
  void whatSiblingsCannotShareIsASerializationFailure() {
    database.execute("CREATE UNLOGGED TABLE scratch AS SELECT 1 v");
    prepared(1, "CREATE TABLE made (); UPDATE scratch SET v = 2; UPDATE t SET v = 1");
    assertThat(running("").run("CREATE TABLE made ()")).startsWith("40001");
    assertThat(running("").run("UPDATE scratch SET v = 3")).startsWith("40001");
    assertThat(running("UPDATE t SET v = 2").run("CREATE INDEX ON t (v)")).startsWith("40001");
    rollBack(1);
  }

  @Test
  void aDeferredTriggerCanShadowToo() {
    database.execute(
        "CREATE FUNCTION count_it() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN UPDATE t SET v = v + NEW.who; RETURN NULL; END'",
        "CREATE CONSTRAINT TRIGGER later AFTER INSERT ON u INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION count_it()");
    prepared(1, "INSERT INTO u VALUES ('k', #)");
    prepared(2, "INSERT INTO u VALUES ('k', #)");
    commit(2);
    assertRows("1,102;2,102;3,102");
    assertSettledAndSound();
  }

  @Test
  void oneGrantLetsARoleBeginAndSettleButNotTouchTheOutcomes() {
    database.execute("CREATE ROLE clerk LOGIN PASSWORD 'clerk'");
    Session clerk = session(database.as("clerk"));
    preparePair();
    for (String sql :
        List.of(
            begin(),
            "SELECT mip.instances('r')",
            "COMMIT PREPARED " + gid(2),
            "ROLLBACK PREPARED " + gid(2),
            "SELECT mip.purge(now(), '{}', '{}')")) {
      assertThat(clerk.run(sql)).as(sql).startsWith("42501");
      clerk.ok("ROLLBACK");
    }
    database.execute("GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA mip TO clerk");
    clerk
        .ok(begin() + prepare(3))
        .ok("COMMIT PREPARED " + gid(2))
        .expect("SELECT current_user", "clerk");
    assertRows("1,102;2,100;3,100");
    assertThat(clerk.run("DELETE FROM mip.outcome")).startsWith("42501");

    session().ok("BEGIN; PREPARE TRANSACTION 'plain'");
    assertThat(clerk.run("COMMIT PREPARED 'plain'")).startsWith("42501");
    database.execute("ROLLBACK PREPARED 'plain'");
  }

  @Test
  void aDumpKeepsTheOutcomesAndTheHorizon() {
    preparePair();
    commit(2);
    String old = "00000000-0001-7000-8000-000000000000";
    database.execute("SELECT mip.purge(now() - interval '1h', '{main}', '{}')");
    cluster().admin().execute("CREATE DATABASE restored TEMPLATE template0");
    Commands.run(
        "bash",
        "-o",
        "pipefail",
        "-c",
        "\"$1\" \"$2\" | \"$3\" -q -v ON_ERROR_STOP=1 \"$4\"",
        "-",
        cluster().program("pg_dump"),
        cluster().connectionString(database.name()),
        cluster().program("psql"),
        cluster().connectionString("restored"));
    database = cluster().database("restored");
    assertThat(instances()).isEqualTo("committed,r2");
    assertThat(session().run(begin())).startsWith("MP001");
    assertThat(session().run("BEGIN; SELECT mip.begin('" + old + "')")).startsWith("MP003");
  }

  @Test
  void theCrashSwitchIsNotInAnOrdinaryBuild(@TempDir Path folder) {
    Path makefile = Cluster.CHECKOUT.resolve("pg-patches/mip/Makefile");
    Commands.run("cp", "-r", makefile, makefile.resolveSibling("src"), folder);
    Commands.run(
        "make", "-s", "-C", folder, "PG_CONFIG=" + cluster().program("pg_config"), "mip.so");
    assertThat(
            Commands.run(
                    "grep",
                    "-a",
                    "-o",
                    "mip\\.\\(lock_timeout\\|crash[a-z_]*\\)",
                    folder.resolve("mip.so"))
                .lines())
        .containsOnly("mip.lock_timeout");
    assertThat(database.query("SHOW mip.crash_after_stamps")).isEqualTo("-1");
  }
}
