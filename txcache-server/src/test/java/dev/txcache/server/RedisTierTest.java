package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.server.Nodes.Node;
import dev.txcache.testing.Polls;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.junit.jupiter.api.Nested;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** The contract on Redis and on Valkey, standalone and as a cluster. */
class RedisTierTest {
  abstract static class Standalone extends TierContract<RedisNode> {
    @Override
    List<RedisNode> startTier() {
      return List.of(new RedisNode(scheme()));
    }
  }

  abstract static class ThreeMasters extends TierContract<RedisNode> {
    private static final int ACCOUNTS = 200;

    @Override
    List<RedisNode> startTier() {
      return RedisNode.cluster(scheme());
    }

    @Test
    void sumsStayRightWhileTheClusterIsReshardedAndLosesANode() throws Exception {
      // Their near caches are too small for the accounts, so that they keep asking the tier.
      List<Node> readers =
          Stream.generate(
                  () ->
                      nodes.start(
                          database,
                          Nodes.sharing(url())
                              .withMaxSize(64 << 10)
                              .withSharedTimeout(Duration.ofMillis(200))))
              .limit(2)
              .toList();
      AtomicBoolean isRunning = new AtomicBoolean(true);
      ExecutorService threads = Executors.newCachedThreadPool();
      List<Future<?>> load = new ArrayList<>();
      readers.forEach(reader -> load.add(threads.submit(() -> audit(reader, isRunning))));
      load.add(threads.submit(() -> transfer(isRunning)));
      try {
        awaitMoreSharedHits(readers);
        tier.get(0)
            .cli(
                "--cluster",
                "reshard",
                tier.get(0).address(),
                "--cluster-from",
                id(0),
                "--cluster-to",
                id(1),
                "--cluster-slots",
                1000,
                "--cluster-yes");
        assertThat(tier.get(0).cli("cluster", "nodes")).contains(" 1000-5460");
        awaitMoreSharedHits(readers);

        tier.get(2).daemon().kill();
        Polls.soon()
            .until(
                () ->
                    readers
                        .get(0)
                        .app
                        .cache
                        .sharedTierProblems()
                        .toString()
                        .contains(tier.get(2).address()));
        awaitMoreSharedHits(readers);

        tier.get(2).start();
        Polls.soon()
            .until(
                () ->
                    tier.get(2).writes() > 0
                        && readers.get(0).app.cache.sharedTierProblems().isEmpty());
        awaitMoreSharedHits(readers);
      } finally {
        isRunning.set(false);
        threads.shutdown();
      }
      for (Future<?> each : load) {
        each.get();
      }
    }

    private String id(int node) {
      return tier.get(node).cli("cluster", "myid");
    }

    private static void awaitMoreSharedHits(List<Node> readers) {
      for (Node reader : readers) {
        long before = reader.statistics().sharedHits();
        Polls.soon().until(() -> reader.statistics().sharedHits() > before + 200);
      }
    }

    private static Void audit(Node reader, AtomicBoolean isRunning) throws SQLException {
      while (isRunning.get()) {
        try (Connection transaction = reader.app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
          int sum = 0;
          for (int id = 1; id < ACCOUNTS; id++) {
            sum += Integer.parseInt(reader.balance.apply(id));
          }
          sum +=
              Integer.parseInt(
                  Sql.query(transaction, "SELECT balance FROM account WHERE id = " + ACCOUNTS));
          assertThat(sum).isEqualTo(100 * ACCOUNTS);
        }
      }
      return null;
    }

    private Void transfer(AtomicBoolean isRunning) throws SQLException {
      Random random = new Random(1);
      try (Connection connection = database.connect()) {
        while (isRunning.get()) {
          int from = 1 + random.nextInt(ACCOUNTS - 1);
          Sql.execute(
              connection,
              "UPDATE account SET balance = balance + CASE id WHEN %d THEN -3 ELSE 3 END WHERE id IN (%d, %d)"
                  .formatted(from, from, from + 1),
              "SELECT pg_sleep(0.01)");
        }
      }
      return null;
    }
  }

  @Nested
  class Redis extends Standalone {
    @Override
    String scheme() {
      return "redis";
    }
  }

  @Nested
  @Tag("slow")
  class Valkey extends Standalone {
    @Override
    String scheme() {
      return "valkey";
    }
  }

  @Nested
  @Tag("slow")
  class RedisCluster extends ThreeMasters {
    @Override
    String scheme() {
      return "redis";
    }
  }

  @Nested
  @Tag("slow")
  class ValkeyCluster extends ThreeMasters {
    @Override
    String scheme() {
      return "valkey";
    }
  }
}
