package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.TxCacheOptions;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.tier.ServerConnection;
import dev.txcache.internal.tier.TierUrl;
import dev.txcache.server.Nodes.Node;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.ServerNode;
import dev.txcache.testing.TierNode;
import java.net.SocketTimeoutException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.extension.RegisterExtension;

/** A tier comes back into use with no help, whatever was wrong with it. */
class RecoveryTest {
  private static final AtomicInteger UNUSED_IDS = new AtomicInteger();

  private static Database database;

  @RegisterExtension final Nodes nodes = new Nodes();

  @BeforeAll
  static void start() {
    database = Cluster.shared().newDatabase();
    database.execute(Nodes.ACCOUNTS);
  }

  @AfterAll
  static void stop() {
    database.close();
  }

  @Test
  void redisComesBackFromASilentPeer() throws Exception {
    try (RedisNode redis = new RedisNode("redis");
        Switchboard board = new Switchboard(redis.port)) {
      Node node = start("redis://" + board.address());
      awaitSharing(node, redis, "redis://" + redis.address());

      board.silenceOpenConnections();

      awaitSharing(node, redis, "redis://" + redis.address());
      assertThat(node.statistics().unshared().toString()).contains("got no answer");
    }
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void aCacheServerComesBackFromASilentPeerAndNoWriteWaitsForEver() throws Exception {
    try (ServerNode server = ServerNode.started(database.url());
        Switchboard board = new Switchboard(server.port);
        ServerConnection writer =
            ServerConnection.open(
                TierUrl.parse("url", "txcache://" + board.address()).hosts().get(0), null, "")) {
      Node node = start("txcache://" + board.address());
      awaitSharing(node, server, server.url());

      board.silenceOpenConnections();

      // More than any socket's buffers take in.
      assertThatThrownBy(
              () ->
                  writer.exchange(
                      ServerConnection.frame(Wire.PUT, 32 << 20), Duration.ofMillis(100)))
          .isInstanceOf(SocketTimeoutException.class);
      awaitSharing(node, server, server.url());
      assertThat(node.statistics().unshared().toString()).contains("got no answer");
    }
  }

  @Test
  void aDemotedPrimaryIsLeftForTheNewOne() throws Exception {
    try (RedisNode first = new RedisNode("redis");
        RedisNode second = new RedisNode("redis");
        Switchboard board = new Switchboard(first.port)) {
      Node node = start("redis://" + board.address());
      awaitSharing(node, first, "redis://" + first.address());

      first.cli("replicaof", "127.0.0.1", Cluster.freePort());
      awaitProblem(node, "READONLY");
      board.moveTo(second.port);
      awaitSharing(node, second, "redis://" + second.address());

      first.cli("replicaof", "no", "one");
      second.cli("config", "set", "replica-serve-stale-data", "no");
      second.cli("replicaof", "127.0.0.1", Cluster.freePort());
      awaitProblem(node, "MASTERDOWN");
      board.moveTo(first.port);
      awaitSharing(node, first, "redis://" + first.address());
    }
  }

  @Test
  void healthRecoversThoughNoCallWrites() {
    try (RedisNode redis = new RedisNode("redis", "--min-replicas-to-write", 1)) {
      Node node = start("redis://" + redis.address());
      awaitProblem(node, "NOREPLICAS");
      redis.cli("config", "set", "min-replicas-to-write", 0);
      Polls.soon().until(() -> node.app.cache.sharedTierProblems().isEmpty());
    }
  }

  @Test
  void aClusterThatWasLoadingOrDownIsUsedInFull() throws Exception {
    List<RedisNode> cluster = RedisNode.cluster("redis");
    RedisNode seed = cluster.get(0);
    try (RedisNode loading = loading();
        Switchboard board = new Switchboard(loading.port)) {
      Node node = start("redis://" + board.address());
      awaitProblem(node, "LOADING");
      board.moveTo(seed.port);
      for (RedisNode master : cluster) {
        awaitSharing(node, master, "redis://" + seed.address());
      }

      seed.cli("cluster", "delslotsrange", 0, 5460);
      awaitProblem(node, "CLUSTERDOWN");
      seed.cli("cluster", "addslotsrange", 0, 5460);
      awaitSharing(node, seed, "redis://" + seed.address());
    } finally {
      cluster.forEach(RedisNode::close);
    }
  }

  /** Returns a Redis that answers LOADING for minutes. */
  private static RedisNode loading() {
    RedisNode redis =
        new RedisNode(
            "redis",
            "--enable-debug-command",
            "yes",
            "--key-load-delay",
            1000,
            "--rdbcompression",
            "no",
            "--loading-process-events-interval-bytes",
            1024);
    redis.cli("debug", "populate", 200_000, "k", 50);
    Thread reload = new Thread(new FutureTask<>(() -> redis.cli("debug", "reload")));
    reload.setDaemon(true);
    reload.start();
    Polls.soon().until(() -> redis.cli("info", "persistence").contains("\nloading:1"));
    return redis;
  }

  private Node start(String url) {
    TxCacheOptions options = Nodes.sharing(url).withSharedTimeout(Duration.ofMillis(200));
    return nodes.start(database, options);
  }

  private static void awaitProblem(Node node, String words) {
    Polls.soon()
        .untilAsserted(
            () -> {
              assertThat(node.read(UNUSED_IDS.incrementAndGet())).isEqualTo("100 database");
              assertThat(node.app.cache.sharedTierProblems().toString()).contains(words);
            });
  }

  /** Waits until the node is well, writes to a node of the tier, and hits on what another wrote. */
  private void awaitSharing(Node node, TierNode written, String directUrl) {
    long before = written.writes();
    Polls.soon()
        .untilAsserted(
            () -> {
              assertThat(node.read(UNUSED_IDS.incrementAndGet())).isEqualTo("100 database");
              assertThat(written.writes()).isGreaterThan(before);
              assertThat(node.app.cache.sharedTierProblems()).isEmpty();
            });
    Node other = nodes.start(database, directUrl);
    Polls.soon()
        .untilAsserted(
            () -> {
              // Each round asks for what the other node shared in the round before.
              int shared = UNUSED_IDS.getAndIncrement();
              other.read(shared + 1);
              assertThat(node.read(shared)).isEqualTo("100 shared");
            });
    other.app.close();
  }
}
