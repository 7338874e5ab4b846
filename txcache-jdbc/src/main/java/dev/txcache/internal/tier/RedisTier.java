package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.VersionList;
import dev.txcache.internal.store.HeapBudget;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.QueueBudget;
import io.lettuce.core.RedisCommandExecutionException;
import io.lettuce.core.SetArgs;
import io.lettuce.core.resource.ClientResources;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * A shared tier on Valkey or Redis, which holds each key's versions in one string. Thread-safe.
 *
 * <p>Only GET and SET are used, so this client validates and merges versions against its own change
 * log. Two clients can overwrite each other's versions, which costs only a miss.
 *
 * <p>While a node fails or refuses writes, a background thread probes it and periodically
 * reconnects, since the old connection may lead to a peer that is gone or no longer the primary.
 */
final class RedisTier implements Tier {
  private static final int FORMAT = 1;

  /** Keys expire so that those of past eras and builds go away under any eviction policy. */
  private static final Duration KEY_TTL = Duration.ofDays(1);

  /** A closed version is left out of the next write once it has been stale for this long. */
  private static final long STALE_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** The pause between reconnects doubles, up to this many rounds of probes. */
  private static final int MAX_ROUNDS_BETWEEN_RECONNECTS = 16;

  private static final class Node {
    final CircuitBreaker breaker;

    /** A key that maps to this node, and that is never created. */
    final byte[] probeKey;

    /** A node that is full or read-only refuses writes, and still serves what it has. */
    volatile @Nullable String writeProblem;

    Node(String address, byte[] key) {
      breaker = new CircuitBreaker("Valkey or Redis at " + address);
      // In a cluster, only what is in braces chooses the node.
      probeKey = ("txcache:probe{" + new String(key, UTF_8) + "}").getBytes(UTF_8);
    }

    void onWriteRefused(Throwable error) {
      writeProblem = "Valkey or Redis refuses writes: " + CircuitBreaker.describe(error);
    }

    boolean isUnhealthy() {
      return breaker.isOpen() || writeProblem != null;
    }
  }

  private final TierUrl url;
  private final TierSettings settings;
  private final CircuitBreaker connectBreaker;
  private final ConnectLatch firstAttempt = new ConnectLatch();
  private final Thread thread = new Thread(this::monitorLoop, "txcache-redis");
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();
  private final QueueBudget backlog =
      new QueueBudget(HeapBudget.PROCESS, TierSettings.MAX_BACKLOG_BYTES);
  private volatile @Nullable RedisConnection connection;
  private volatile boolean closed;

  // Used only by the background thread.
  private int roundsBetweenReconnects = 1;
  private int unhealthyRounds;

  RedisTier(TierUrl url, TierSettings settings) {
    this.url = url;
    this.settings = settings;
    this.connectBreaker = new CircuitBreaker("Valkey or Redis at " + url);
    Trust.managerFactory(settings.trust()); // fails at once if the certificate file is bad
    thread.setDaemon(true);
  }

  @Override
  public void start() {
    thread.start();
  }

  @Override
  public Answer lookUp(Era era, SharedKey key, long oldest, long newest) throws TierException {
    firstAttempt.await();
    byte[][] versions = fetch(era, redisKey(key), settings.timeout());
    byte[] found = VersionList.find(versions, era.log(), oldest, newest);
    if (found != null) {
      return Answer.found(found);
    }
    return Answer.missed(
        versions.length == 0 ? Miss.COMPULSORY : VersionList.missAmong(versions, newest));
  }

  @Override
  public boolean followsFeed() {
    return false;
  }

  @Override
  public void renew(Era era, SharedKey key) throws TierException {
    fetch(era, redisKey(key), TierSettings.IO_TIMEOUT);
  }

  /** Returns a key's versions. Renews the newest if it may soon fall out of the feed's history. */
  private byte[][] fetch(Era era, byte[] name, Duration timeout) throws TierException {
    RedisConnection current = requireConnection();
    Node node = usableNode(current, name);
    byte[][] versions;
    try {
      versions = decode(current.commands().get(name).get(timeout.toNanos(), TimeUnit.NANOSECONDS));
      node.breaker.onSuccess();
    } catch (ExecutionException | TimeoutException | RuntimeException e) {
      node.breaker.onFailure(e);
      throw new TierException(Reason.TIER_LATE);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TierException(Reason.TIER_LATE);
    }
    if (versions.length > 0 && Version.through(versions[0]) < era.common().agingPin()) {
      Version.advance(versions[0], era.log());
      if (!Version.isClosed(versions[0])) {
        byte[] renewed = encode(era, versions);
        tryWriteAsync(node, renewed.length, () -> set(current, name, renewed));
      }
    }
    return versions;
  }

  @Override
  public void put(Era era, SharedKey key, byte[] version) throws TierException {
    firstAttempt.awaitInBackground();
    byte[] name = redisKey(key);
    RedisConnection current = requireConnection();
    Supplier<CompletionStage<String>> merge =
        () ->
            current
                .commands()
                .get(name)
                .thenCompose(
                    old ->
                        set(
                            current,
                            name,
                            encode(era, VersionList.with(decode(old), version, era.log()))));
    if (!tryWriteAsync(usableNode(current, name), version.length, merge)) {
      throw new TierException(Reason.TIER_BACKLOG);
    }
  }

  private static CompletionStage<String> set(RedisConnection redis, byte[] name, byte[] value) {
    return redis.commands().set(name, value, SetArgs.Builder.px(KEY_TTL));
  }

  /** Starts the write, or returns false if the backlog is full. */
  private boolean tryWriteAsync(Node node, int bytes, Supplier<CompletionStage<String>> write) {
    // Small writes count for more, so that their number is bounded too.
    int weight = Math.max(bytes, 2048);
    if (!backlog.tryAcquire(weight)) {
      return false;
    }
    CompletionStage<?> unused =
        CompletableFuture.completedStage(write)
            .thenCompose(Supplier::get)
            .whenComplete(
                (reply, error) -> {
                  backlog.release(weight);
                  onWriteResult(node, error);
                });
    return true;
  }

  private void onWriteResult(Node node, @Nullable Throwable error) {
    if (error == null) {
      node.writeProblem = null;
    } else if (error.getCause() instanceof RedisCommandExecutionException) {
      node.onWriteRefused(error);
    } else if (!closed) {
      node.breaker.onFailure(error);
    }
  }

  private RedisConnection requireConnection() throws TierException {
    RedisConnection current = connection;
    if (current == null) {
      throw new TierException(Reason.TIER_DOWN);
    }
    return current;
  }

  private Node usableNode(RedisConnection redis, byte[] name) throws TierException {
    Node node =
        nodes.computeIfAbsent(redis.nodeOf().apply(name), address -> new Node(address, name));
    if (node.breaker.isOpen()) {
      throw new TierException(Reason.TIER_DOWN);
    }
    return node;
  }

  private static byte[] redisKey(SharedKey key) {
    byte[] bytes = key.writeTo(ByteBuffer.allocate(SharedKey.BYTES)).array();
    return ("txcache:" + Base64.getUrlEncoder().withoutPadding().encodeToString(bytes))
        .getBytes(UTF_8);
  }

  private static byte[] encode(Era era, byte[][] versions) {
    long since = era.oldestPinSince(era.head().askedAtNanos() - STALE_NANOS);
    Output out = new Output().octet(FORMAT);
    for (byte[] version : VersionList.usableSince(versions, era.log(), since)) {
      out.sized(version);
    }
    return out.toArray();
  }

  /** Parses stored versions. A malformed string counts as absent, so the next put replaces it. */
  private static byte[][] decode(byte @Nullable [] stored) {
    if (stored == null || stored.length == 0 || stored[0] != FORMAT) {
      return VersionList.EMPTY;
    }
    try {
      List<byte[]> versions = new ArrayList<>();
      for (Input in = new Input(stored, 1); in.remaining() > 0; ) {
        versions.add(Version.checked(in.sized()));
      }
      return versions.toArray(byte[][]::new);
    } catch (MalformedException e) {
      return VersionList.EMPTY;
    }
  }

  private void monitorLoop() {
    ClientResources resources = RedisConnection.resources();
    try {
      while (!closed) {
        monitorOnce(resources);
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CircuitBreaker.PROBE_MILLIS));
      }
    } finally {
      RedisConnection last = connection;
      connection = null;
      if (last != null) {
        last.client().shutdown();
      }
      Future<?> unused = resources.shutdown(0, 1, TimeUnit.SECONDS);
    }
  }

  /** Connects, probes or reconnects. Catches errors, since only this thread restores the tier. */
  private void monitorOnce(ClientResources resources) {
    RedisConnection old = connection;
    try {
      if (old == null) {
        connection = RedisConnection.open(url, settings, resources);
        connectBreaker.close();
      } else if (probeAll(old)) {
        roundsBetweenReconnects = 1;
        unhealthyRounds = 0;
      } else if (++unhealthyRounds >= roundsBetweenReconnects) {
        unhealthyRounds = 0;
        roundsBetweenReconnects =
            Math.min(2 * roundsBetweenReconnects, MAX_ROUNDS_BETWEEN_RECONNECTS);
        replace(old, RedisConnection.open(url, settings, resources));
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      // Once a connection exists, each node's own breaker reports its problems.
      if (old == null) {
        connectBreaker.open(e);
      }
    }
    firstAttempt.release();
  }

  private void replace(RedisConnection old, RedisConnection fresh) {
    connection = fresh;
    try {
      probeAll(fresh);
      // Gives commands in flight on healthy nodes time to finish.
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(CircuitBreaker.PROBE_MILLIS));
    } finally {
      old.client().shutdown();
    }
  }

  /** Drops nodes whose probe key has moved, probes unhealthy ones, and returns true if all work. */
  private boolean probeAll(RedisConnection redis) {
    nodes.forEach(
        (address, node) -> {
          if (!redis.nodeOf().apply(node.probeKey).equals(address)) {
            nodes.remove(address);
          } else if (node.isUnhealthy()) {
            probe(redis, node);
          }
        });
    return nodes.values().stream().noneMatch(Node::isUnhealthy);
  }

  private void probe(RedisConnection redis, Node node) {
    long timeout = settings.timeout().toNanos();
    try {
      if (node.breaker.isOpen()) {
        redis.commands().get(node.probeKey).get(timeout, TimeUnit.NANOSECONDS);
        node.breaker.close();
      }
      if (node.writeProblem != null) {
        // SET XX writes only a key that exists, so this changes nothing.
        redis
            .commands()
            .set(node.probeKey, new byte[0], SetArgs.Builder.xx())
            .get(timeout, TimeUnit.NANOSECONDS);
        node.writeProblem = null;
      }
    } catch (ExecutionException | TimeoutException | InterruptedException | RuntimeException e) {
      if (node.breaker.isOpen()) {
        node.breaker.open(e);
      } else {
        onWriteResult(node, e);
      }
    }
  }

  @Override
  public List<String> problems() {
    return Stream.concat(
            Stream.of(
                firstAttempt.isOverdue()
                    ? "Valkey or Redis at " + url + " is not in use yet: it is being connected"
                    : connectBreaker.problem()),
            nodes.values().stream()
                .map(node -> node.breaker.isOpen() ? node.breaker.problem() : node.writeProblem))
        .filter(Objects::nonNull)
        .distinct()
        .toList();
  }

  @Override
  public void close() {
    closed = true;
    backlog.close();
    firstAttempt.release();
    LockSupport.unpark(thread);
  }
}
