package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.store.Key;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The keys that are being computed, so that other callers can wait instead. Thread-safe, and
 * bounded by the number of running calls.
 *
 * <p>Waiting is only ever a bet. A waiter repeats its own lookup, so a lost bet costs time alone.
 */
final class Loads {
  private static final long[] NO_TAGS = {};

  /** One computation, and as much of its reading as tells whether it is worth waiting for. */
  final class Load {
    private final Key key;
    private final Thread loader = Thread.currentThread();
    private final CountDownLatch done = new CountDownLatch(1);

    /** No older than this will its pin be, if it has none yet. */
    private final long earliestPin;

    private volatile long pin;
    private volatile long[] tags = NO_TAGS;

    private Load(Key key, Era era, long pin) {
      this.key = key;
      this.earliestPin = Math.max(era.head().pin(), era.required());
      this.pin = pin;
    }

    void publish(long readAt, long[] readSoFar) {
      tags = readSoFar;
      pin = readAt;
    }

    @SuppressWarnings("ReferenceEquality")
    boolean mayServe(ReadTransaction waiter) {
      long readAt = pin;
      return loader != Thread.currentThread()
          && (readAt == 0 ? waiter.couldUseNewPin(earliestPin) : waiter.couldUse(readAt, tags));
    }

    /** Returns whether the load has ended. */
    boolean await(long nanos) {
      try {
        return done.await(nanos, TimeUnit.NANOSECONDS);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        return false;
      }
    }

    void finish() {
      running.remove(key, this);
      done.countDown();
    }
  }

  private final Map<Key, Load> running = new ConcurrentHashMap<>();

  @Nullable Load running(Key key) {
    return running.get(key);
  }

  /** Starts a load in place of the given one, or of none. Null if another thread was faster. */
  @Nullable Load start(Key key, Era era, ReadTransaction loader, @Nullable Load passedOver) {
    Load load = new Load(key, era, loader.newestPin());
    boolean won =
        passedOver == null
            ? running.putIfAbsent(key, load) == null
            : running.replace(key, passedOver, load);
    return won ? load : null;
  }
}
