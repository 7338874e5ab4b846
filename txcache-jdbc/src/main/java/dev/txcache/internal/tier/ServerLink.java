package dev.txcache.internal.tier;

import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.Wire;
import dev.txcache.internal.store.Backlog;
import dev.txcache.internal.store.HeapBudget;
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
 * All that this process has to do with one cache server. Thread-safe.
 *
 * <p>A caller does its own lookup on a pooled connection, which saves two thread switches. The
 * link's thread does whatever could block for longer: it connects, probes, and writes in batches.
 */
final class ServerLink {
  private static final int MAX_LOOKUP_CONNECTIONS = 16;

  @SuppressWarnings("ArrayRecordComponent") // never compared
  private record Put(long era, SharedKey key, byte[] version) {
    int bytes() {
      return Wire.PUT_HEADER_BYTES + version.length;
    }

    /** With this record, its key, and its node in the queue. */
    long heapBytes() {
      return 96 + HeapSizes.array(version.length);
    }
  }

  final Breaker breaker;
  final FirstAttempt firstAttempt = new FirstAttempt();

  private final TierUrl.Host host;
  private final TierSettings settings;
  private final @Nullable SSLSocketFactory tls;
  private final Thread thread = new Thread(this::tend, "txcache-link");
  private final Set<ServerConnection> connections = ConcurrentHashMap.newKeySet();
  private final BlockingDeque<ServerConnection> idle = new LinkedBlockingDeque<>();
  private final Queue<Put> puts = new ConcurrentLinkedQueue<>();
  private final Backlog backlog = new Backlog(HeapBudget.PROCESS, TierSettings.MAX_BACKLOG_BYTES);
  private final AtomicInteger waiting = new AtomicInteger();
  private volatile boolean isOfOtherEra;
  private volatile boolean closed;

  /** The thread's own. */
  private @Nullable ServerConnection writer;

  private long mayGrowAtNanos = System.nanoTime();

  ServerLink(TierUrl.Host host, TierSettings settings, @Nullable SSLSocketFactory tls) {
    this.host = host;
    this.settings = settings;
    this.tls = tls;
    this.breaker = new Breaker("The cache server " + host);
    thread.setDaemon(true);
  }

  void start() {
    thread.start();
  }

  @Nullable String problem() {
    return breaker.isOpen() || !isOfOtherEra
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
      Tier.Answer answer = answer(connection.exchange(request, settings.timeout()));
      idle.addFirst(connection);
      breaker.answered();
      if (isOfOtherEra != (answer == null)) {
        isOfOtherEra = answer == null;
      }
      if (answer == null) {
        throw new TierException(Reason.TIER_OTHER_DATABASE);
      }
      return answer;
    } catch (IOException | MalformedException | BufferUnderflowException e) {
      drop(connection);
      if (!closed && breaker.failed(e)) {
        connections.forEach(this::drop);
        LockSupport.unpark(thread);
      }
      throw new TierException(Reason.TIER_LATE);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new TierException(Reason.TIER_LATE);
    }
  }

  /** Returns null if the server is in another era. */
  static Tier.@Nullable Answer answer(ByteBuffer reply) {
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
      waiting.incrementAndGet();
      try {
        LockSupport.unpark(thread);
        connection = idle.pollFirst(settings.timeout().toNanos(), TimeUnit.NANOSECONDS);
      } finally {
        waiting.decrementAndGet();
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

  private void tend() {
    while (!closed) {
      boolean probes = breaker.isOpen();
      try {
        if (probes) {
          TimeUnit.MILLISECONDS.sleep(Breaker.PROBE_MILLIS);
        }
        work();
        firstAttempt.end();
        LockSupport.parkNanos(TimeUnit.SECONDS.toNanos(5));
      } catch (IOException | RuntimeException | OutOfMemoryError e) {
        connections.forEach(this::drop);
        // They would take the room of the queues to other servers for as long as this one is down.
        for (Put put; (put = puts.poll()) != null; ) {
          backlog.release(put.heapBytes());
        }
        // If callers have opened it meanwhile, this error is only the effect of that.
        if (!closed && (probes || !breaker.isOpen())) {
          breaker.open(e);
        }
        firstAttempt.end();
      } catch (InterruptedException e) {
        break;
      }
    }
    connections.forEach(this::drop);
  }

  private void work() throws IOException {
    if (writer == null || !connections.contains(writer)) {
      writer = connect();
      idle.addFirst(connect());
      breaker.close();
    }
    // An empty batch keeps health true, and notices a restart before the callers do.
    do {
      if (shouldGrow()) {
        grow();
      }
      writer.exchange(nextBatch(), TierSettings.PATIENCE);
    } while (!closed && (!puts.isEmpty() || shouldGrow()));
  }

  private boolean shouldGrow() {
    return waiting.get() > idle.size()
        && connections.size() <= MAX_LOOKUP_CONNECTIONS
        && System.nanoTime() - mayGrowAtNanos >= 0;
  }

  /** A server that has no connection to spare still serves the ones that it has given. */
  private void grow() {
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

  private void drop(@Nullable ServerConnection connection) {
    if (connection != null) {
      connections.remove(connection);
      idle.remove(connection);
      connection.close();
    }
  }

  void close() {
    closed = true;
    backlog.close();
    firstAttempt.end();
    thread.interrupt();
    connections.forEach(this::drop);
  }
}
