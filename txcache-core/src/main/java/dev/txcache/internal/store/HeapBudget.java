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
 * Holds all the near caches of a process to one bound, which is the largest of their own.
 * Thread-safe.
 *
 * <p>Their entries together keep within the bound. A cache may take what the others leave unused,
 * and gives it back when they need it, down to an equal share. Their change logs together take a
 * quarter as much again, and so do their queues to the shared tier; under a small bound, more.
 */
public final class HeapBudget {
  public static final HeapBudget PROCESS = new HeapBudget();

  private static final int BYTES_PER_CHANGE = 48;
  private static final int MIN_LOG_CAPACITY = 1 << 11;

  /** Enough for one data source to hold the feed's whole history. */
  private static final long BYTES_OF_HISTORY = (long) BYTES_PER_CHANGE << 17;

  private static final long MIN_BYTES_OF_QUEUES = 4 << 20;

  /** What each data source takes whatever the bound, mostly to remember when pins were taken. */
  private static final long FIXED_BYTES_PER_CACHE = 320 << 10;

  private record Demand(NearCache cache, long bytes) {}

  /** A key's hash depends on its function, so the caches can share these. */
  final EvictedKeys ghosts = new EvictedKeys(1 << 18);

  private final ReentrantLock lock = new ReentrantLock();
  private final Set<NearCache> caches = Collections.newSetFromMap(new WeakHashMap<>());
  private final AtomicLong queuedBytes = new AtomicLong();
  private volatile long bound;
  private volatile int logCapacity = MIN_LOG_CAPACITY;

  public HeapBudget() {}

  void add(NearCache cache) {
    changeAndDivide(() -> caches.add(cache), cache, 0);
  }

  void remove(NearCache cache) {
    changeAndDivide(() -> caches.remove(cache), cache, 0);
  }

  /** Lets a cache grow by so many bytes, if it is due them. */
  void makeRoom(NearCache cache, long bytes) {
    changeAndDivide(() -> {}, cache, bytes);
  }

  /** Returns how many changes each cache's log may hold at present: a power of two. */
  int logCapacity() {
    return logCapacity;
  }

  boolean tryQueue(long bytes) {
    if (queuedBytes.addAndGet(bytes) > Math.max(bound / 4, MIN_BYTES_OF_QUEUES)) {
      queuedBytes.addAndGet(-bytes);
      return false;
    }
    return true;
  }

  void dequeue(long bytes) {
    queuedBytes.addAndGet(-bytes);
  }

  private void changeAndDivide(Runnable change, NearCache growing, long incoming) {
    lock.lock();
    try {
      change.run();
      List<NearCache> open = new ArrayList<>(caches);
      bound = open.stream().mapToLong(NearCache::maxBytes).max().orElse(0);
      if (!open.isEmpty()) {
        long bytesOfLogs = Math.max(bound / 4, Math.min(BYTES_OF_HISTORY, bound / 2));
        long changes = bytesOfLogs / BYTES_PER_CHANGE / open.size();
        logCapacity =
            Math.max(MIN_LOG_CAPACITY, Integer.highestOneBit((int) Math.min(changes, 1 << 30)));
        divideAmong(open, growing, incoming);
      }
    } finally {
      lock.unlock();
    }
  }

  /** Meets the smallest demands first, and splits what is left evenly. */
  private void divideAmong(List<NearCache> open, NearCache growing, long incoming) {
    long left = Math.max(bound - (open.size() - 1) * FIXED_BYTES_PER_CACHE, bound / 2);
    // So that a cache that is filling need not ask again at every entry.
    long headroom = left / 16 / open.size();
    List<Demand> demands = new ArrayList<>();
    long spare = left;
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
      long granted = Math.min(wanted, left / (demands.size() - i));
      demand.cache.allow(granted);
      left -= granted;
    }
  }
}
