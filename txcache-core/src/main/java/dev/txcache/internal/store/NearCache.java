package dev.txcache.internal.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.log.ChangeLog;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The in-process cache of one data source. Thread-safe, but only one thread may {@link #sweep}.
 *
 * <p>A Caffeine cache maps each key to its immutable {@link Versions}. Its size is limited by its
 * own maximum and by its share of the {@link HeapBudget}, which other caches can shrink at any
 * time. An entry found here may be out of date: the caller checks it against the change log.
 */
public final class NearCache implements AutoCloseable {
  private static final int CAFFEINE_BYTES_PER_KEY = 96;
  private static final int MIN_SWEEP_BATCH = 1 << 12;
  private static final int MAX_SWEEP_BATCH = 1 << 16;
  private static final int ACCESS_SAMPLE_INTERVAL = 16;

  private final Cache<Key, Versions> cache;
  private final Cache<Object, Versions> byProbe;
  private final long maxBytes;
  private final int maxEntryBytes;
  private final HeapBudget budget;
  private final AtomicLong usedBytes = new AtomicLong();
  private volatile long allowedBytes;
  private volatile boolean isUnderHalfFull;

  /** The log that it was last swept against. */
  private volatile @Nullable ChangeLog log;

  private Iterator<Map.Entry<Key, Versions>> unswept = Collections.emptyIterator();
  private long sweptEra;
  private long appendedAtSweep;
  private long appendedAtBatch;

  @SuppressWarnings("unchecked") // a probe equals its key, and is never stored
  public NearCache(long maxBytes, HeapBudget budget) {
    this.budget = budget;
    this.allowedBytes = maxBytes;
    this.maxBytes = maxBytes;
    maxEntryBytes = (int) Math.min(maxBytes / 8, 1 << 28);
    cache =
        Caffeine.newBuilder()
            .maximumWeight(maxBytes)
            .weigher(NearCache::weigh)
            .evictionListener((key, versions, cause) -> onEviction(key, versions))
            // The bound must hold even if the application has filled the common pool.
            .executor(Runnable::run)
            .build();
    byProbe = (Cache<Object, Versions>) (Cache<?, Versions>) cache;
    budget.add(this);
  }

  /** Returns the change log's capacity: {@code wanted} or the budget's limit, both powers of 2. */
  public int logCapacity(int wanted) {
    return Math.min(wanted, budget.logCapacity());
  }

  /** A feed resizes its own log, but not while it is stopped. */
  void shrinkLog(int capacity) {
    ChangeLog known = log;
    if (known != null && known.capacity() > capacity) {
      known.resize(capacity);
    }
  }

  long maxBytes() {
    return maxBytes;
  }

  long usedBytes() {
    return usedBytes.get();
  }

  /** Sets this cache's share of the budget, and immediately evicts whatever no longer fits. */
  void setAllowedBytes(long bytes) {
    if (bytes != allowedBytes) {
      allowedBytes = bytes;
      cache.policy().eviction().orElseThrow().setMaximum(bytes);
    }
  }

  /** Returns the size of the largest value worth storing: an eighth of the cache. */
  public int maxEntryBytes() {
    return maxEntryBytes;
  }

  public @Nullable Versions get(Key key) {
    return cache.getIfPresent(key);
  }

  /** Looks up without allocating a key. Returns null if absent or the arguments are not simple. */
  public @Nullable Versions get(
      KeyProbe probe,
      long era,
      long scope,
      Key.Owner function,
      Map<String, String> tenant,
      @Nullable Object[] arguments) {
    if (!probe.trySet(era, scope, function, tenant, arguments)) {
      return null;
    }
    // Recording an access costs more than the lookup, so it is sampled while eviction is far off.
    Versions found =
        isUnderHalfFull && ThreadLocalRandom.current().nextInt(ACCESS_SAMPLE_INTERVAL) != 0
            ? byProbe.policy().getIfPresentQuietly(probe)
            : byProbe.getIfPresent(probe);
    probe.clear();
    return found;
  }

  public void put(Key key, Entry entry) {
    int incoming = bytesOf(key, entry);
    if (allowedBytes < maxBytes && usedBytes.get() + incoming > allowedBytes) {
      budget.requestBytes(this, incoming);
    }
    cache
        .asMap()
        .compute(
            key,
            (same, old) -> {
              Versions versions = old == null ? Versions.of(entry) : old.with(entry);
              addUsedBytes(key, (long) weigh(key, versions) - (old == null ? 0 : weigh(key, old)));
              return versions;
            });
  }

  public void remove(Key key) {
    Versions removed = cache.asMap().remove(key);
    if (removed != null) {
      addUsedBytes(key, -weigh(key, removed));
    }
  }

  /** Returns why a key has no versions: it was either evicted or never stored. */
  public Miss classifyMiss(Key key) {
    return budget.evictedKeys.missOf(key.hashCode());
  }

  /** Returns the most frequently used keys. */
  public Set<Key> hottest(int limit) {
    return cache.policy().eviction().orElseThrow().hottest(limit).keySet();
  }

  public void clear() {
    cache.asMap().keySet().forEach(this::remove);
  }

  /** Drops all entries, and returns this cache's share of the budget to the others. */
  @Override
  public void close() {
    clear();
    log = null;
    budget.remove(this);
    setAllowedBytes(0);
  }

  public long bytes() {
    cache.cleanUp();
    return usedBytes.get();
  }

  /**
   * Visits one batch of keys, and returns whether more remain. Advances entries that nobody reads
   * before the log forgets the changes they must be checked against, and drops those of past eras.
   */
  public boolean sweep(Era era) {
    log = era.log();
    isUnderHalfFull = usedBytes.get() < allowedBytes / 2;
    long appended = era.log().appended();
    if (era.id() != sweptEra
        || (!unswept.hasNext() && appended - appendedAtSweep >= 3L * era.log().capacity() / 8)) {
      unswept = cache.asMap().entrySet().iterator();
      sweptEra = era.id();
      appendedAtSweep = appended;
    }
    // At this pace a sweep ends within a quarter of the log. The rest is room for a burst.
    long due = 4 * (appended - appendedAtBatch) * cache.estimatedSize() / era.log().capacity();
    long batch = Math.max(MIN_SWEEP_BATCH, Math.min(due, MAX_SWEEP_BATCH));
    appendedAtBatch = appended;
    for (int i = 0; i < batch && unswept.hasNext(); i++) {
      Map.Entry<Key, Versions> next = unswept.next();
      if (next.getKey().era() == era.id()) {
        next.getValue().newest().advance(era.log());
      } else {
        remove(next.getKey());
      }
    }
    return unswept.hasNext();
  }

  /** Returns the heap that an entry and its key take. */
  public static int bytesOf(Key key, Entry entry) {
    return weigh(key, Versions.of(entry));
  }

  private void addUsedBytes(Key key, long bytes) {
    usedBytes.addAndGet(bytes);
    key.owner().addBytes(bytes);
  }

  private static int weigh(Key key, Versions versions) {
    return CAFFEINE_BYTES_PER_KEY + key.bytes() + versions.bytes();
  }

  private void onEviction(@Nullable Key key, @Nullable Versions versions) {
    if (key != null && versions != null) {
      addUsedBytes(key, -weigh(key, versions));
      budget.evictedKeys.add(key.hashCode(), Miss.CAPACITY);
    }
  }
}
