package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.source.extension.Replies;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * Installing the extension, and moving to a later release, which is a copy of this one with a
 * change.
 */
@Tag("slow")
class UpgradeTest {
  private static final String EXTENSION = "pg-patches/txcache";

  @TempDir Path later;

  @BeforeEach
  void copyTheProject() {
    Commands.run(
        "sh",
        "-c",
        "tar -C \"$1\" --exclude target -c txcache launcher " + EXTENSION + " | tar -C \"$2\" -x",
        "sh",
        Cluster.CHECKOUT,
        later);
  }

  private void change(String file, String from, String to) throws IOException {
    Path path = later.resolve(EXTENSION).resolve(file);
    assertThat(Files.readString(path)).containsOnlyOnce(from);
    Files.writeString(path, Files.readString(path).replace(from, to));
  }

  private void addVersion() throws IOException {
    change("txcache.control", "'1.0'", "'1.1'");
    Files.writeString(
        later.resolve(EXTENSION + "/sql/txcache--1.0--1.1.sql"),
        "CREATE FUNCTION txcache.novelty() RETURNS int RETURN 11;");
  }

  private static App application(Cluster cluster) {
    cluster
        .admin()
        .execute(
            "CREATE TABLE item AS SELECT 1 AS n",
            "CREATE ROLE app LOGIN PASSWORD 'app'",
            "GRANT ALL ON item TO app",
            "GRANT EXECUTE ON FUNCTION txcache.feed TO app");
    return new App(cluster.admin().as("app"));
  }

  /** The pool's connections die with each restart. */
  private static void restart(App app, Path from) {
    app.database.cluster().restartFrom(from);
    app.pool.getHikariPoolMXBean().softEvictConnections();
  }

  private static void awaitHits(Probe probe, String value) {
    Polls.soon().ignoreExceptions().untilAsserted(() -> probe.hits(value));
  }

  @Test
  void makeInstallsEveryScriptAndUninstallsThem(@TempDir Path root) throws IOException {
    addVersion();
    Path config = Cluster.shared().program("pg_config");
    Commands.run(
        "make",
        "-j2",
        "-C",
        later.resolve(EXTENSION),
        "PG_CONFIG=" + config,
        "DESTDIR=" + root,
        "install");
    assertThat(Commands.run("find", root, "-type", "f", "-printf", "%f\\n").lines())
        .containsExactlyInAnyOrder(
            "txcache.so", "txcache.control", "txcache--1.0.sql", "txcache--1.0--1.1.sql");
    Commands.run(
        "make",
        "-C",
        later.resolve(EXTENSION),
        "PG_CONFIG=" + config,
        "DESTDIR=" + root,
        "uninstall");
    assertThat(Commands.run("find", root, "-type", "f")).isEmpty();
  }

  @Test
  void aRunningApplicationCachesThroughAnUpgradeAndOutlivesRemoval() throws Exception {
    addVersion();
    try (Cluster cluster = new Cluster().start();
        App app = application(cluster)) {
      Probe probe = app.probe("SELECT n FROM item").loads("1");
      try {
        restart(app, later);
        awaitHits(probe, "1");
        app.outside("UPDATE item SET n = 2");
        probe.loads("2");

        cluster.admin().execute("ALTER EXTENSION txcache UPDATE");
        assertThat(cluster.admin().query("SELECT txcache.novelty()")).isEqualTo("11");
        app.outside("UPDATE item SET n = 3");
        probe.loads("3");

        cluster.admin().execute("DROP EXTENSION txcache", "UPDATE item SET n = 4");
        Polls.soon()
            .until(
                () -> app.cache.problem().filter(why -> why.contains("not installed")).isPresent());
        Polls.soon().until(() -> probe.call().equals("4"));
        probe.misses("4");
      } finally {
        // Some builds of PostgreSQL have one folder of definitions for all their servers.
        restart(app, Cluster.CHECKOUT);
      }
    }
  }

  @Test
  void bothSidesNameAMismatchOfProtocols() throws Exception {
    int next = Replies.VERSION + 1;
    String versions = "speaks protocol " + next + " and this %s " + Replies.VERSION;
    change("src/functions.c", "PROTOCOL_VERSION " + Replies.VERSION, "PROTOCOL_VERSION " + next);
    try (Cluster cluster = new Cluster().start();
        App app = application(cluster)) {
      Probe probe = app.probe("SELECT n FROM item").loads("1");
      restart(app, later);
      cluster.admin().execute("UPDATE item SET n = 2");

      Polls.soon()
          .until(
              () ->
                  app.cache
                      .problem()
                      .filter(why -> why.contains(versions.formatted("driver")))
                      .filter(why -> why.contains("upgrade this application"))
                      .isPresent());
      Polls.soon().until(() -> probe.call().equals("2"));
      probe.misses("2");
      assertThat(cluster.log())
          .containsOnlyOnce(versions.formatted("client"))
          .contains("Upgrade the client");

      restart(app, Cluster.CHECKOUT);
      awaitHits(probe, "2");
    }
  }
}
