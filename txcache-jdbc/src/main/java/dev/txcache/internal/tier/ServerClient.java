package dev.txcache.internal.tier;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.store.HeapBudget;
import dev.txcache.internal.store.QueueBudget;
import dev.txcache.internal.value.HeapSizes;
import java.io.IOException;
import java.net.SocketTimeoutException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.BlockingDeque;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.LinkedBlockingDeque;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import javax.net.ssl.SSLSocketFactory;
import org.jspecify.annotations.Nullable;

/**
 * This process's client of one cache server. Thread-safe.
 *
 * <p>A caller runs its lookup on its own thread with a pooled connection, which saves two thread
 * switches. A background thread does all that could block for longer: it opens connections, probes
 * the server while the breaker is open, and sends queued puts in batches.
 */
final class ServerClient {
  private static final int MAX_LOOKUP_CONNECTIONS = 16;

  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record Put(long era, SharedKey key, byte[] version) {
    int bytes() {
      return Wire.PUT_HEADER_BYTES + version.length;
    }

    /** Includes this record, its key, and its node in the queue. */
    long heapBytes() {
      return 96 + HeapSizes.array(version.length);
    }
  }

  final CircuitBreaker breaker;
  final ConnectLatch firstAttempt = new ConnectLatch();

  private final TierUrl.Host host;
  private final TierSettings settings;
  private final @Nullable SSLSocketFactory tls;
  private final Thread thread = new Thread(this::backgroundLoop, "txcache-link");
  private final Set<ServerConnection> connections = ConcurrentHashMap.newKeySet();
  private final BlockingDeque<ServerConnection> idle = new LinkedBlockingDeque<>();
  private final Queue<Put> puts = new ConcurrentLinkedQueue<>();
  private final QueueBudget backlog =
      new QueueBudget(HeapBudget.PROCESS, TierSettings.MAX_BACKLOG_BYTES);
  private final AtomicInteger waitingCallers = new AtomicInteger();
  private volatile boolean isInOtherEra;
  private volatile boolean closed;

  /** The connection for puts. Used only by the background thread. */
  private @Nullable ServerConnection writer;

  private long mayGrowAtNanos = System.nanoTime();

  ServerClient(TierUrl.Host host, TierSettings settings, @Nullable SSLSocketFactory tls) {
    this.host = host;
    this.settings = settings;
    this.tls = tls;
    this.breaker = new CircuitBreaker("The cache server " + host);
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  @Nullable String problem() {
    return breaker.isOpen() || !isInOtherEra
        ? breaker.problem()
        : "The cache server "
            + host
            + " does not follow this database; check its --database, and its log";
  }

  Tier.Answer lookUp(long era, SharedKey key, long oldest, long newest) throws TierException {
    ByteBuffer request = ServerConnection.frame(Wire.LOOKUP, Wire.LOOKUP_BYTES);
    key.writeTo(request.putLong(era)).putLong(oldest).putLong(newest);
    ServerConnection connection = null;
    try {
      connection = borrow();
      Tier.Answer answer = parseAnswer(connection.exchange(request, settings.timeout()));
      idle.addFirst(connection);
      breaker.onSuccess();
      if (isInOtherEra != (answer == null)) {
        isInOtherEra = answer == null;
      }
      if (answer == null) {
        throw new TierException(Reason.TIER_OTHER_DATABASE);
      }
      return answer;
    } catch (IOException | MalformedException | BufferUnderflowException e) {
      discard(connection);
      if (!closed && breaker.onFailure(e)) {
        connections.forEach(this::discard);
        LockSupport.unpark(thread);
      }
      throw new TierException(Reason.TIER_LATE);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TierException(Reason.TIER_LATE);
    }
  }

  /** Parses the reply to a lookup. Returns null if the server is in another era. */
  static Tier.@Nullable Answer parseAnswer(ByteBuffer reply) {
    byte status = reply.get();
    if (status != Wire.DONE) {
      return status == Wire.OTHER_ERA ? null : Tier.Answer.missed(Wire.missOf(status));
    }
    if (reply.getInt() != reply.remaining()) {
      throw new MalformedException("a reply has the wrong length");
    }
    byte[] version = new byte[reply.remaining()];
    reply.get(version);
    return Tier.Answer.found(Version.checked(version));
  }

  private ServerConnection borrow() throws IOException, InterruptedException {
    ServerConnection connection = idle.pollFirst();
    if (connection == null) {
      waitingCallers.incrementAndGet();
      try {
        LockSupport.unpark(thread);
        connection = idle.pollFirst(settings.timeout().toNanos(), TimeUnit.NANOSECONDS);
      } finally {
        waitingCallers.decrementAndGet();
      }
    }
    if (connection == null) {
      throw new SocketTimeoutException();
    }
    return connection;
  }

  void put(long era, SharedKey key, byte[] version) throws TierException {
    Put put = new Put(era, key, version);
    if (!backlog.tryAcquire(put.heapBytes())) {
      throw new TierException(Reason.TIER_BACKLOG);
    }
    puts.add(put);
    LockSupport.unpark(thread);
  }

  private void backgroundLoop() {
    while (!closed) {
      boolean isProbing = breaker.isOpen();
      try {
        if (isProbing) {
          TimeUnit.MILLISECONDS.sleep(CircuitBreaker.PROBE_MILLIS);
        }
        connectAndFlush();
        firstAttempt.release();
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(5));
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        connections.forEach(this::discard);
        // Drops the queued puts, which would hold budget that queues to other servers need.
        for (Put put; (put = puts.poll()) != null; ) {
          backlog.release(put.heapBytes());
        }
        // If callers opened the breaker meanwhile, they caused this error by closing connections.
        if (!closed && (isProbing || !breaker.isOpen())) {
          breaker.open(e);
        }
        firstAttempt.release();
      } catch (InterruptedException e) {
        break;
      }
    }
    connections.forEach(this::discard);
  }

  private void connectAndFlush() throws IOException {
    if (writer == null || !connections.contains(writer)) {
      writer = connect();
      idle.addFirst(connect());
      breaker.close();
    }
    // Even an empty batch is sent, as a health check that notices a restart before callers do.
    do {
      if (shouldGrowPool()) {
        growPool();
      }
      writer.exchange(nextBatch(), TierSettings.IO_TIMEOUT);
    } while (!closed && (!puts.isEmpty() || shouldGrowPool()));
  }

  private boolean shouldGrowPool() {
    return waitingCallers.get() > idle.size()
        && connections.size() <= MAX_LOOKUP_CONNECTIONS
        && System.nanoTime() - mayGrowAtNanos >= 0;
  }

  /** Adds a connection. A refusal is no failure, since the existing connections still work. */
  private void growPool() {
    try {
      idle.addFirst(connect());
    } catch (IOException e) {
      mayGrowAtNanos = System.nanoTime() + TimeUnit.SECONDS.toNanos(5);
    }
  }

  private ByteBuffer nextBatch() {
    List<Put> batch = new ArrayList<>();
    int bytes = 0;
    for (Put next;
        batch.size() < Wire.MAX_BATCH
            && (next = puts.peek()) != null
            && bytes + next.bytes() < Wire.MAX_FRAME; ) {
      batch.add(puts.remove());
      backlog.release(next.heapBytes());
      bytes += next.bytes();
    }
    ByteBuffer frame = ServerConnection.frame(Wire.PUT, bytes);
    for (Put put : batch) {
      put.key.writeTo(frame.putLong(put.era)).putInt(put.version.length).put(put.version);
    }
    return frame;
  }

  private ServerConnection connect() throws IOException {
    ServerConnection connection = ServerConnection.open(host, tls, settings.secret());
    connections.add(connection);
    return connection;
  }

  private void discard(@Nullable ServerConnection connection) {
    if (connection != null) {
      connections.remove(connection);
      idle.remove(connection);
      connection.close();
    }
  }

  void close() {
    closed = true;
    backlog.close();
    firstAttempt.release();
    thread.interrupt();
    connections.forEach(this::discard);
  }
}
