package dev.txcache.failover.testing;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.nio.file.Path;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.params.provider.Arguments;
import org.postgresql.ds.PGSimpleDataSource;

/** Databases that are set up for either strategy. */
public final class Servers {
  private static Cluster patched;

  private Servers() {}

  /** The quick suite runs without the patched server, and so leaves siblings out. */
  public static Stream<Strategy> strategies() {
    return Boolean.getBoolean("tests.all")
        ? Stream.of(Strategy.values())
        : Stream.of(Strategy.STOCK);
  }

  /** Returns each of {@link #strategies} with each of the values. */
  public static Stream<Arguments> strategiesWith(Object... values) {
    return strategies()
        .flatMap(strategy -> Stream.of(values).map(value -> Arguments.of(strategy, value)));
  }

  /** Returns the one patched cluster of tests that neither stop nor reconfigure theirs. */
  public static synchronized Cluster patched() {
    if (patched == null) {
      patched = new Cluster().withSiblings().start();
    }
    return patched;
  }

  public static Database newSite(Strategy strategy) {
    if (strategy == Strategy.SIBLINGS) {
      return patched().newDatabase();
    }
    Database database = Cluster.shared().newDatabase();
    database.execute(Coordinator.stockSchema());
    return database;
  }

  /** Returns the installed PostgreSQL's major version if there are patches for it, or else 18. */
  public static int installedMajor() {
    return installedVersion().startsWith("15") ? 15 : 18;
  }

  private static String installedVersion() {
    return Cluster.shared().admin().query("SHOW server_version_num");
  }

  /** Returns an unpatched PostgreSQL of the {@link #installedMajor}, or skips the test. */
  public static Path stockBin() {
    Assumptions.assumeTrue(
        installedVersion().startsWith("" + installedMajor()) || System.getenv("CI") != null,
        "the installed PostgreSQL is neither 15 nor 18");
    return Cluster.shared().bin();
  }

  public static DataSource unpooled(String url) {
    PGSimpleDataSource source = new PGSimpleDataSource();
    source.setUrl(url);
    return source;
  }

  public static String prepared(Database database) {
    return database.query(
        "SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()");
  }

  /** Returns once just so many of the database's sessions meet a condition on pg_stat_activity. */
  public static void awaitSessions(Database database, String condition, int count) {
    String query =
        "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND " + condition;
    soon().until(() -> database.query(query).equals("" + count));
  }

  /** Returns once the standby has replayed all that the primary has written so far. */
  public static void awaitReplay(Cluster primary, Cluster standby) {
    String written = primary.admin().query("SELECT pg_switch_wal()");
    soon()
        .until(
            () ->
                standby
                    .admin()
                    .query("SELECT pg_last_wal_replay_lsn() >= '" + written + "'")
                    .equals("t"));
  }

  /** Asserts that amcheck finds nothing in any table or B-tree that is not PostgreSQL's own. */
  public static void assertSound(Database database) {
    assertThat(
            database.query(
                "SELECT relname, msg FROM pg_class, verify_heapam(oid, check_toast => true) WHERE relkind IN ('r', 't') AND oid > 16383 AND pg_relation_size(oid) > 0"))
        .isEmpty();
    assertThat(
            database.query(
                "SELECT bt_index_check(oid, true) FROM pg_class WHERE relkind = 'i' AND relam = 403 AND oid > 16383"))
        .contains(";");
  }
}
