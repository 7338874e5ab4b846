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
import dev.txcache.internal.store.Backlog;
import dev.txcache.internal.store.HeapBudget;
import dev.txcache.internal.store.Miss;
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
 * Keeps each key's versions in one string of Valkey or Redis, which only gets and sets.
 *
 * <p>The client does what a cache server would, with its own log. Two clients can overwrite each
 * other's versions, which costs a miss.
 *
 * <p>While a node fails or refuses writes, a background thread probes it, and now and then connects
 * afresh: the old connection may lead to a peer that is gone, or is no longer the primary.
 */
final class RedisTier implements Tier {
  private static final int FORMAT = 1;

  /** So that the keys of past eras and builds go away, whatever the eviction policy. */
  private static final Duration KEY_LIFE = Duration.ofDays(1);

  /** A closed version is left out of the next write once it has been stale for this long. */
  private static final long STALE_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** The pause between two fresh connections doubles up to this many rounds of probes. */
  private static final int MAX_ROUNDS_BETWEEN_RECONNECTS = 16;

  /** What is known of one node. */
  private static final class Node {
    final Breaker breaker;

    /** A key of this node's that nobody sets. */
    final byte[] probe;

    /** A node that is full or read-only refuses writes, and still serves what it has. */
    volatile @Nullable String writeProblem;

    Node(String address, byte[] key) {
      breaker = new Breaker("Valkey or Redis at " + address);
      // In a cluster, only what is in braces chooses the node.
      probe = ("txcache:probe{" + new String(key, UTF_8) + "}").getBytes(UTF_8);
    }

    void refusedWrite(Throwable error) {
      writeProblem = "Valkey or Redis refuses writes: " + Breaker.describe(error);
    }

    boolean isTroubled() {
      return breaker.isOpen() || writeProblem != null;
    }
  }

  private final TierUrl url;
  private final TierSettings settings;
  private final Breaker connecting;
  private final FirstAttempt firstAttempt = new FirstAttempt();
  private final Thread thread = new Thread(this::tend, "txcache-redis");
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();
  private final Backlog backlog = new Backlog(HeapBudget.PROCESS, TierSettings.MAX_BACKLOG_BYTES);
  private volatile @Nullable RedisLink link;
  private volatile boolean closed;

  // The thread's own.
  private int roundsBetweenReconnects = 1;
  private int troubledRounds;

  RedisTier(TierUrl url, TierSettings settings) {
    this.url = url;
    this.settings = settings;
    this.connecting = new Breaker("Valkey or Redis at " + url);
    Trust.managers(settings.trust());
    thread.setDaemon(true);
  }

  @Override
  public void start() {
    thread.start();
  }

  @Override
  public Answer lookUp(Era era, SharedKey key, long oldest, long newest) throws TierException {
    firstAttempt.await();
    byte[][] versions = fetch(era, name(key), settings.timeout());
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
    fetch(era, name(key), TierSettings.PATIENCE);
  }

  /** Returns a key's versions, and writes back the newest one's mark if it is aging. */
  private byte[][] fetch(Era era, byte[] name, Duration timeout) throws TierException {
    RedisLink current = link();
    Node node = usableNode(current, name);
    byte[][] versions;
    try {
      versions = decode(current.commands().get(name).get(timeout.toNanos(), TimeUnit.NANOSECONDS));
      node.breaker.answered();
    } catch (ExecutionException | TimeoutException | RuntimeException e) {
      node.breaker.failed(e);
      throw new TierException(Reason.TIER_LATE);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TierException(Reason.TIER_LATE);
    }
    if (versions.length > 0 && Version.through(versions[0]) < era.common().agingPin()) {
      Version.advance(versions[0], era.log());
      if (!Version.isClosed(versions[0])) {
        byte[] renewed = encode(era, versions);
        inBackground(node, renewed.length, () -> set(current, name, renewed));
      }
    }
    return versions;
  }

  @Override
  public void put(Era era, SharedKey key, byte[] version) throws TierException {
    firstAttempt.awaitInBackground();
    byte[] name = name(key);
    RedisLink current = link();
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
    if (!inBackground(usableNode(current, name), version.length, merge)) {
      throw new TierException(Reason.TIER_BACKLOG);
    }
  }

  private static CompletionStage<String> set(RedisLink on, byte[] name, byte[] value) {
    return on.commands().set(name, value, SetArgs.Builder.px(KEY_LIFE));
  }

  /** Returns false if too much is under way already. */
  private boolean inBackground(Node node, int bytes, Supplier<CompletionStage<String>> write) {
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
                  wrote(node, error);
                });
    return true;
  }

  private void wrote(Node node, @Nullable Throwable error) {
    if (error == null) {
      node.writeProblem = null;
    } else if (error.getCause() instanceof RedisCommandExecutionException) {
      node.refusedWrite(error);
    } else if (!closed) {
      node.breaker.failed(error);
    }
  }

  private RedisLink link() throws TierException {
    RedisLink current = link;
    if (current == null) {
      throw new TierException(Reason.TIER_DOWN);
    }
    return current;
  }

  private Node usableNode(RedisLink on, byte[] name) throws TierException {
    Node node = nodes.computeIfAbsent(on.nodeOf().apply(name), address -> new Node(address, name));
    if (node.breaker.isOpen()) {
      throw new TierException(Reason.TIER_DOWN);
    }
    return node;
  }

  private static byte[] name(SharedKey key) {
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

  /** A string that is not ours counts as absent, so that the next put replaces it. */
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

  private void tend() {
    ClientResources resources = RedisLink.resources();
    try {
      while (!closed) {
        tendOnce(resources);
        LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(Breaker.PROBE_MILLIS));
      }
    } finally {
      RedisLink last = link;
      link = null;
      if (last != null) {
        last.client().shutdown();
      }
      Future<?> unused = resources.shutdown(0, 1, TimeUnit.SECONDS);
    }
  }

  /** Without this thread the tier would never come back, so it outlives any error. */
  private void tendOnce(ClientResources resources) {
    RedisLink old = link;
    try {
      if (old == null) {
        link = RedisLink.open(url, settings, resources);
        connecting.close();
      } else if (probeAll(old)) {
        roundsBetweenReconnects = 1;
        troubledRounds = 0;
      } else if (++troubledRounds >= roundsBetweenReconnects) {
        troubledRounds = 0;
        roundsBetweenReconnects =
            Math.min(2 * roundsBetweenReconnects, MAX_ROUNDS_BETWEEN_RECONNECTS);
        replace(old, RedisLink.open(url, settings, resources));
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      // Once there is a link, the nodes say what is wrong.
      if (old == null) {
        connecting.open(e);
      }
    }
    firstAttempt.end();
  }

  private void replace(RedisLink old, RedisLink fresh) {
    link = fresh;
    try {
      probeAll(fresh);
      // Lets what is under way on nodes that are well come to its end.
      LockSupport.parkNanos(TimeUnit.MILLISECONDS.toNanos(Breaker.PROBE_MILLIS));
    } finally {
      old.client().shutdown();
    }
  }

  /** Returns whether all nodes are well. */
  private boolean probeAll(RedisLink on) {
    nodes.forEach(
        (address, node) -> {
          if (!on.nodeOf().apply(node.probe).equals(address)) {
            nodes.remove(address);
          } else if (node.isTroubled()) {
            probe(on, node);
          }
        });
    return nodes.values().stream().noneMatch(Node::isTroubled);
  }

  private void probe(RedisLink on, Node node) {
    long timeout = settings.timeout().toNanos();
    try {
      if (node.breaker.isOpen()) {
        on.commands().get(node.probe).get(timeout, TimeUnit.NANOSECONDS);
        node.breaker.close();
      }
      if (node.writeProblem != null) {
        // It sets only a key that exists, and so changes nothing.
        on.commands()
            .set(node.probe, new byte[0], SetArgs.Builder.xx())
            .get(timeout, TimeUnit.NANOSECONDS);
        node.writeProblem = null;
      }
    } catch (ExecutionException | TimeoutException | InterruptedException | RuntimeException e) {
      if (node.breaker.isOpen()) {
        node.breaker.open(e);
      } else {
        wrote(node, e);
      }
    }
  }

  @Override
  public List<String> problems() {
    return Stream.concat(
            Stream.of(
                firstAttempt.isOverdue()
                    ? "Valkey or Redis at " + url + " is not in use yet: it is being connected"
                    : connecting.problem()),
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
    firstAttempt.end();
    LockSupport.unpark(thread);
  }
}
