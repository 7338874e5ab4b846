package dev.txcache.internal.store;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.WeakHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.ReentrantLock;

/**
 * Limits the heap that all near caches of a process take together. Thread-safe.
 *
 * <p>Their entries share one bound: the largest of the caches' own maximum sizes. A cache may use
 * what the others leave unused, and gives it back when they need it, down to an equal share. The
 * change logs together get a further quarter of the bound, and so do the queues to the shared tier.
 * Both get more than a quarter if the bound is small.
 */
public final class HeapBudget {
  public static final HeapBudget PROCESS = new HeapBudget();

  private static final int BYTES_PER_CHANGE = 48;
  private static final int MIN_LOG_CAPACITY = 1 << 11;

  /** Enough for one data source to hold the feed's whole history. */
  private static final long HISTORY_BYTES = (long) BYTES_PER_CHANGE << 17;

  private static final long MIN_QUEUE_BYTES = 4 << 20;

  /** Each data source's overhead at any bound, such as its record of when pins were taken. */
  private static final long FIXED_BYTES_PER_CACHE = 176 << 10;

  private record Demand(NearCache cache, long bytes) {}

  /** A key's hash depends on its function, so all caches can share one table. */
  final EvictedKeys evictedKeys = new EvictedKeys(1 << 18);

  private final ReentrantLock lock = new ReentrantLock();
  private final Set<NearCache> caches = Collections.newSetFromMap(new WeakHashMap<>());
  private final AtomicLong queuedBytes = new AtomicLong();
  private volatile long bound;
  private volatile int logCapacity = MIN_LOG_CAPACITY;

  public HeapBudget() {}

  void add(NearCache cache) {
    updateAndRebalance(() -> caches.add(cache), cache, 0);
  }

  void remove(NearCache cache) {
    updateAndRebalance(() -> caches.remove(cache), cache, 0);
  }

  /** Divides the bound again, giving the cache room for {@code bytes} more if its share allows. */
  void requestBytes(NearCache cache, long bytes) {
    updateAndRebalance(() -> {}, cache, bytes);
  }

  /** Returns how many changes each cache's log may currently hold, which is a power of two. */
  int logCapacity() {
    return logCapacity;
  }

  boolean tryReserveQueued(long bytes) {
    if (queuedBytes.addAndGet(bytes) > Math.max(bound / 4, MIN_QUEUE_BYTES)) {
      queuedBytes.addAndGet(-bytes);
      return false;
    }
    return true;
  }

  void releaseQueued(long bytes) {
    queuedBytes.addAndGet(-bytes);
  }

  private void updateAndRebalance(Runnable change, NearCache growing, long incoming) {
    lock.lock();
    try {
      change.run();
      List<NearCache> open = new ArrayList<>(caches);
      bound = open.stream().mapToLong(NearCache::maxBytes).max().orElse(0);
      if (!open.isEmpty()) {
        long logBytes = Math.max(bound / 4, Math.min(HISTORY_BYTES, bound / 2));
        long changes = logBytes / BYTES_PER_CHANGE / open.size();
        logCapacity =
            Math.max(MIN_LOG_CAPACITY, Integer.highestOneBit((int) Math.min(changes, 1 << 30)));
        open.forEach(cache -> cache.shrinkLog(logCapacity));
        rebalance(open, growing, incoming);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Meets the smallest demands first, and splits what is left evenly. */
  private void rebalance(List<NearCache> open, NearCache growing, long incoming) {
    long remaining = Math.max(bound - (open.size() - 1) * FIXED_BYTES_PER_CACHE, bound / 2);
    // Headroom saves a growing cache from asking again for every entry.
    long headroom = remaining / 16 / open.size();
    List<Demand> demands = new ArrayList<>();
    long spare = remaining;
    for (NearCache cache : open) {
      long wanted = cache.usedBytes() + headroom + (cache == growing ? incoming : 0);
      Demand demand = new Demand(cache, Math.min(wanted, cache.maxBytes()));
      demands.add(demand);
      spare -= demand.bytes;
    }
    demands.sort(Comparator.comparingLong(Demand::bytes));
    long bonus = Math.max(spare, 0) / open.size();
    for (int i = 0; i < demands.size(); i++) {
      Demand demand = demands.get(i);
      long wanted = Math.min(demand.bytes + bonus, demand.cache.maxBytes());
      long granted = Math.min(wanted, remaining / (demands.size() - i));
      demand.cache.setAllowedBytes(granted);
      remaining -= granted;
    }
  }
}
