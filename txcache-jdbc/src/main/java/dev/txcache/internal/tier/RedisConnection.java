package dev.txcache.internal.tier;

import io.lettuce.core.AbstractRedisClient;
import io.lettuce.core.ClientOptions;
import io.lettuce.core.RedisClient;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.RedisException;
import io.lettuce.core.RedisURI;
import io.lettuce.core.SocketOptions;
import io.lettuce.core.SslOptions;
import io.lettuce.core.TimeoutOptions;
import io.lettuce.core.api.StatefulRedisConnection;
import io.lettuce.core.cluster.ClusterClientOptions;
import io.lettuce.core.cluster.ClusterTopologyRefreshOptions;
import io.lettuce.core.cluster.RedisClusterClient;
import io.lettuce.core.cluster.SlotHash;
import io.lettuce.core.cluster.api.StatefulRedisClusterConnection;
import io.lettuce.core.cluster.api.async.RedisClusterAsyncCommands;
import io.lettuce.core.cluster.models.partitions.RedisClusterNode;
import io.lettuce.core.codec.ByteArrayCodec;
import io.lettuce.core.resource.ClientResources;
import io.lettuce.core.resource.Delay;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A Lettuce connection to one Valkey or Redis server, or to a cluster. Lettuce reconnects by itself
 * when the peer closes the socket.
 *
 * @param nodeOf returns the address of the node that currently holds a key
 */
record RedisConnection(
    AbstractRedisClient client,
    RedisClusterAsyncCommands<byte[], byte[]> commands,
    Function<byte[], String> nodeOf) {
  private static final int MAX_COMMANDS = 8192;

  static ClientResources resources() {
    return ClientResources.builder()
        .ioThreadPoolSize(2)
        .computationThreadPoolSize(2)
        .reconnectDelay(Delay.constant(Duration.ofMillis(CircuitBreaker.PROBE_MILLIS)))
        .build();
  }

  /** Connects to a single server or a cluster, whichever the first host that answers belongs to. */
  static RedisConnection open(TierUrl url, TierSettings settings, ClientResources resources) {
    List<RedisURI> seeds = url.hosts().stream().map(host -> uri(url, host, settings)).toList();
    ClientOptions options = options(settings);
    RedisClient client = RedisClient.create(resources);
    client.setOptions(options);
    try {
      StatefulRedisConnection<byte[], byte[]> first = connectIfStandalone(client, seeds);
      if (first != null) {
        if (seeds.size() > 1) {
          throw new RedisException(
              "txcache.shared.url lists several hosts, but they are no cluster; list one");
        }
        String address = url.hosts().get(0).toString();
        return new RedisConnection(client, first.async(), key -> address);
      }
    } catch (RuntimeException e) {
      client.shutdown();
      throw e;
    }
    client.shutdown();
    return openCluster(RedisClusterClient.create(resources, seeds), options);
  }

  /** Returns a connection to the first host that answers, or null if that host is in a cluster. */
  private static @Nullable StatefulRedisConnection<byte[], byte[]> connectIfStandalone(
      RedisClient client, List<RedisURI> seeds) {
    for (int i = 0; ; i++) {
      try {
        StatefulRedisConnection<byte[], byte[]> connection =
            client.connect(ByteArrayCodec.INSTANCE, seeds.get(i));
        return isCluster(connection) ? null : connection;
      } catch (RedisException e) {
        if (i == seeds.size() - 1) {
          throw e;
        }
      }
    }
  }

  private static boolean isCluster(StatefulRedisConnection<byte[], byte[]> connection) {
    try {
      connection.sync().clusterNodes();
      return true;
    } catch (RedisCommandExecutionException e) {
      // Only these mean that the command is unavailable. LOADING, BUSY or NOAUTH prove nothing.
      String reply = String.valueOf(e.getMessage());
      if (reply.startsWith("ERR") || reply.startsWith("NOPERM")) {
        return false;
      }
      throw e;
    }
  }

  private static RedisConnection openCluster(RedisClusterClient client, ClientOptions options) {
    client.setOptions(
        ClusterClientOptions.builder(options)
            .topologyRefreshOptions(
                ClusterTopologyRefreshOptions.builder()
                    .enablePeriodicRefresh(Duration.ofSeconds(30))
                    .enableAllAdaptiveRefreshTriggers()
                    .adaptiveRefreshTriggersTimeout(Duration.ofSeconds(1))
                    .refreshTriggersReconnectAttempts(1)
                    .build())
            .build());
    try {
      StatefulRedisClusterConnection<byte[], byte[]> connection =
          client.connect(ByteArrayCodec.INSTANCE);
      // Connects to all nodes now, or each node's first lookup would spend its time-out on that.
      CompletableFuture.allOf(
              connection.getPartitions().stream()
                  .filter(node -> !node.hasNoSlots())
                  .map(
                      node ->
                          connection.getConnectionAsync(
                              node.getUri().getHost(), node.getUri().getPort()))
                  .toArray(CompletableFuture<?>[]::new))
          .exceptionally(down -> null)
          .join();
      return new RedisConnection(
          client,
          connection.async(),
          key -> address(connection.getPartitions().getMasterBySlot(SlotHash.getSlot(key))));
    } catch (RuntimeException e) {
      client.shutdown();
      throw e;
    }
  }

  private static String address(@Nullable RedisClusterNode node) {
    return node == null ? "(no node)" : node.getUri().getHost() + ":" + node.getUri().getPort();
  }

  private static ClientOptions options(TierSettings settings) {
    return ClientOptions.builder()
        .disconnectedBehavior(ClientOptions.DisconnectedBehavior.REJECT_COMMANDS)
        .requestQueueSize(MAX_COMMANDS)
        .timeoutOptions(TimeoutOptions.enabled(TierSettings.IO_TIMEOUT))
        .socketOptions(
            SocketOptions.builder().connectTimeout(TierSettings.IO_TIMEOUT).keepAlive(true).build())
        .sslOptions(
            SslOptions.builder()
                .jdkSslProvider()
                .trustManager(Trust.managerFactory(settings.trust()))
                .build())
        .build();
  }

  private static RedisURI uri(TierUrl url, TierUrl.Host host, TierSettings settings) {
    RedisURI.Builder uri =
        RedisURI.builder()
            .withHost(host.name())
            .withPort(host.port())
            .withSsl(url.usesTls())
            .withDatabase(url.database())
            .withTimeout(TierSettings.IO_TIMEOUT);
    char[] password =
        (settings.secret().isEmpty() ? url.password() : settings.secret()).toCharArray();
    if (!url.user().isEmpty()) {
      uri.withAuthentication(url.user(), password);
    } else if (password.length > 0) {
      uri.withPassword(password);
    }
    return uri.build();
  }
}
