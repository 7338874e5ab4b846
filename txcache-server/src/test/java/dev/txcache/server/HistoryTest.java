package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;

import dev.txcache.TxCacheOptions;
import dev.txcache.server.Nodes.Node;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.ServerNode;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;

/** Entries that outlast the feed's history, a server's restart, or the database's. */
class HistoryTest {
  /** Of 60 changes each, so that they overflow the history. */
  private static final int BATCHES = 40;

  private static Cluster cluster;
  private static Database database;

  @RegisterExtension final Nodes nodes = new Nodes();
  @TempDir Path folder;

  @BeforeAll
  static void startWithAShortHistory() {
    cluster = new Cluster().start().restartWith("txcache.feed_size = 1024", "fsync = off");
    database = cluster.newDatabase();
  }

  @BeforeEach
  void invalidateEverything() {
    database.execute(Nodes.ACCOUNTS);
  }

  @AfterAll
  static void stop() {
    cluster.close();
  }

  @Test
  void aServerKeepsAnUnreadEntryValidBeyondTheHistory() throws SQLException {
    try (ServerNode server = ServerNode.started(database.url())) {
      Node old = nodes.start(database, server.url());
      old.share(1, "100", List.of(server));
      old.share(2, "100", List.of(server));
      old.app.close();
      database.execute("UPDATE account SET balance = 7 WHERE id = 2");
      Nodes.churn(database, BATCHES, () -> {});

      Node fresh = nodes.start(database, server.url());
      assertThat(fresh.read(1)).isEqualTo("100 shared");
      assertThat(fresh.read(2)).isEqualTo("7 database");
    }
  }

  @Test
  void inRedisAnEntryLastsAsLongAsSomeNodeKeepsIt() throws SQLException {
    try (RedisNode redis = new RedisNode("redis")) {
      String url = "redis://" + redis.address();
      Node gone = nodes.start(database, url);
      Node keeper = nodes.start(database, url);
      gone.share(1, "100", List.of(redis));
      keeper.share(2, "100", List.of(redis));
      keeper.share(3, "100", List.of(redis));
      gone.app.close();
      database.execute("UPDATE account SET balance = 7 WHERE id = 3");
      Nodes.churn(
          database,
          BATCHES,
          () -> assertThatCode(() -> keeper.app.outside("SELECT 1")).doesNotThrowAnyException());

      Node fresh = nodes.start(database, url);
      assertThat(fresh.read(2)).isEqualTo("100 shared");
      assertThat(fresh.read(1)).isEqualTo("100 database");
      assertThat(fresh.read(3)).isEqualTo("7 database");
    }
  }

  @Test
  void aServerRestoresWhatItSavedButNotWhatHasChangedSince() throws Exception {
    Path file = folder.resolve("a cache");
    try (ServerNode server = ServerNode.started(database.url(), "--file", file)) {
      Node node = nodes.start(database, server.url());
      node.share(1, "100", List.of(server));
      node.share(2, "100", List.of(server));
      server.daemon().stop();
      assertThat(server.daemon().log()).contains("Saved 2 entries");
      assertThat(Files.getPosixFilePermissions(file)).hasSize(2);
      database.execute("UPDATE account SET balance = 7 WHERE id = 2");

      server.start();
      Node fresh = nodes.start(database, server.url());
      assertThat(fresh.read(1)).isEqualTo("100 shared");
      fresh.share(2, "7", List.of(server));

      assertThat(Commands.run(Cluster.CHECKOUT.resolve("txcache"), "server", "save", server.url()))
          .contains("Saved 2 entries");
      server.start();
      assertThat(nodes.start(database, server.url()).read(2)).isEqualTo("7 shared");
    }
  }

  @Test
  void aDamagedFileMeansAColdStartAndIsKept() throws Exception {
    Path file = folder.resolve("cache");
    try (ServerNode server = savedWithOneEntry(file)) {
      byte[] good = Files.readAllBytes(file);
      byte[] flipped = good.clone();
      flipped[good.length - 9] ^= 1;
      byte[] newer = good.clone();
      newer[11] = 2;
      for (Map.Entry<String, byte[]> damage :
          Map.of(
                  "checksum is wrong",
                  flipped,
                  "cut short",
                  Arrays.copyOf(good, 40),
                  "of format 2",
                  newer)
              .entrySet()) {
        Files.write(file, damage.getValue());
        server.start();
        assertThat(server.daemon().log()).contains("Starting cold", damage.getKey());
        assertThat(server.metric("entries")).isZero();
      }
      assertThat(folder.toFile().list()).hasSize(3).allMatch(name -> name.contains("damaged"));
    }
  }

  @Test
  void aFileThatIsOlderThanTheHistoryMeansAColdStart() throws SQLException {
    try (ServerNode server = savedWithOneEntry(folder.resolve("cache"))) {
      database.execute("UPDATE account SET balance = 7 WHERE id = 1");
      Node watcher = nodes.start(database, TxCacheOptions.defaults());
      Nodes.churn(
          database,
          BATCHES,
          () -> assertThatCode(() -> watcher.read(9)).doesNotThrowAnyException());

      server.start();

      assertThat(server.daemon().log())
          .contains("Starting cold", "no longer holds all the changes");
      assertThat(nodes.start(database, server.url()).read(1)).isEqualTo("7 database");
    }
  }

  @Test
  void aRestartOfTheDatabaseEndsEveryEntrySavedOrNot() throws Exception {
    Path file = folder.resolve("cache");
    try (ServerNode saved = savedWithOneEntry(file);
        ServerNode running = ServerNode.started(database.url())) {
      nodes.start(database, running.url()).share(1, "100", List.of(running));
      byte[] before = Files.readAllBytes(file);
      cluster.crash();
      Polls.soon().until(() -> running.get("/health").startsWith("503 DEGRADED"));
      saved.start();
      saved.daemon().stop();
      assertThat(file).hasBinaryContent(before);

      cluster.start();
      saved.start();

      assertThat(saved.daemon().log()).contains("Starting cold", "has restarted since");
      Polls.soon()
          .until(() -> running.get("/health").equals("200 UP\n") && running.metric("entries") == 0);
      nodes.start(database, running.url()).share(1, "100", List.of(running));
      assertThat(nodes.start(database, running.url()).read(1)).isEqualTo("100 shared");
    }
  }

  private ServerNode savedWithOneEntry(Path file) throws SQLException {
    ServerNode server = ServerNode.started(database.url(), "--file", file);
    nodes.start(database, server.url()).share(1, "100", List.of(server));
    server.daemon().stop();
    return server;
  }
}
