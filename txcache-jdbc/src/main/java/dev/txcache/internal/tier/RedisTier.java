package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.VersionList;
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
import java.util.concurrent.Semaphore;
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
 */
final class RedisTier implements Tier {
  private static final int FORMAT = 1;

  /** So that the keys of past eras and builds go away, whatever the eviction policy. */
  private static final Duration KEY_LIFE = Duration.ofDays(1);

  /** A closed version is left out of the next write once it has been stale for this long. */
  private static final long STALE_NANOS = TimeUnit.MINUTES.toNanos(2);

  /** A node's breaker, and a key of that node's to probe it with. */
  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record Node(Breaker breaker, byte[] probe) {}

  private final TierUrl url;
  private final TierSettings settings;
  private final Breaker connecting;
  private final FirstAttempt firstAttempt = new FirstAttempt();
  private final Thread thread = new Thread(this::tend, "txcache-redis");
  private final Map<String, Node> nodes = new ConcurrentHashMap<>();
  private final Semaphore backlog = new Semaphore(TierSettings.MAX_BACKLOG_BYTES);
  private volatile @Nullable RedisLink link;
  private volatile @Nullable String writeProblem;
  private volatile boolean closed;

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
    Breaker breaker = closedBreaker(current, name);
    byte[][] versions;
    try {
      versions = decode(current.commands().get(name).get(timeout.toNanos(), TimeUnit.NANOSECONDS));
      breaker.answered();
    } catch (ExecutionException | TimeoutException | RuntimeException e) {
      breaker.failed(e);
      throw new TierException(TierException.FAILED);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TierException(TierException.FAILED);
    }
    if (versions.length > 0 && Version.through(versions[0]) < era.common().agingPin()) {
      Version.advance(versions[0], era.log());
      if (!Version.isClosed(versions[0])) {
        byte[] renewed = encode(era, versions);
        inBackground(breaker, renewed.length, () -> set(current, name, renewed));
      }
    }
    return versions;
  }

  @Override
  public void put(Era era, SharedKey key, byte[] version) throws TierException {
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
    if (!inBackground(closedBreaker(current, name), version.length, merge)) {
      throw new TierException(TierException.BACKLOG);
    }
  }

  private static CompletionStage<String> set(RedisLink on, byte[] name, byte[] value) {
    return on.commands().set(name, value, SetArgs.Builder.px(KEY_LIFE));
  }

  /** Returns false if too much is under way already. */
  private boolean inBackground(
      Breaker breaker, int bytes, Supplier<CompletionStage<String>> write) {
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
                  wrote(breaker, error);
                });
    return true;
  }

  /** A node that is full refuses writes, and still serves what it has. */
  private void wrote(Breaker breaker, @Nullable Throwable error) {
    if (error == null) {
      writeProblem = null;
    } else if (error.getCause() instanceof RedisCommandExecutionException) {
      writeProblem = "Valkey or Redis refuses writes: " + Breaker.describe(error);
    } else if (!closed) {
      breaker.failed(error);
    }
  }

  private RedisLink link() throws TierException {
    RedisLink current = link;
    if (current == null) {
      throw new TierException(TierException.DOWN);
    }
    return current;
  }

  private Breaker closedBreaker(RedisLink on, byte[] name) throws TierException {
    Breaker breaker =
        nodes.computeIfAbsent(
                on.nodeOf().apply(name),
                node -> new Node(new Breaker("Valkey or Redis at " + node), name))
            .breaker;
    if (breaker.isOpen()) {
      throw new TierException(TierException.DOWN);
    }
    return breaker;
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
        RedisLink current = link;
        if (current == null) {
          connect(resources);
        } else {
          nodes.forEach((name, node) -> probe(current, name, node));
        }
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

  private void connect(ClientResources resources) {
    try {
      link = RedisLink.open(url, settings, resources);
      connecting.close();
    } catch (RuntimeException e) {
      connecting.open(e);
    }
    firstAttempt.end();
  }

  private void probe(RedisLink on, String name, Node node) {
    if (!on.nodeOf().apply(node.probe).equals(name)) {
      nodes.remove(name);
    } else if (node.breaker.isOpen()) {
      try {
        on.commands().get(node.probe).get(settings.timeout().toNanos(), TimeUnit.NANOSECONDS);
        node.breaker.close();
      } catch (ExecutionException | TimeoutException | InterruptedException | RuntimeException e) {
        node.breaker.open(e);
      }
    }
  }

  @Override
  public List<String> problems() {
    return Stream.concat(
            Stream.of(connecting.problem(), writeProblem),
            nodes.values().stream().map(node -> node.breaker.problem()))
        .filter(Objects::nonNull)
        .toList();
  }

  @Override
  public void close() {
    closed = true;
    firstAttempt.end();
    LockSupport.unpark(thread);
  }
}
