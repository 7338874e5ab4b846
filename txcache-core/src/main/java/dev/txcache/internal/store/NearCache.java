package dev.txcache.internal.store;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.internal.feed.Era;
import java.util.Collections;
import java.util.Iterator;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * The entries of one data source, within its own bound and its share of a {@link HeapBudget}.
 * Thread-safe, except for {@link #sweep}.
 */
public final class NearCache implements AutoCloseable {
  private static final int CAFFEINE_BYTES_PER_KEY = 96;
  private static final int SWEEP_SLICE = 4096;
  private static final int USES_TO_A_RECORD = 16;

  private final Cache<Key, Versions> cache;
  private final Cache<Object, Versions> byProbe;
  private final long maxBytes;
  private final int maxEntryBytes;
  private final HeapBudget budget;
  private final AtomicLong usedBytes = new AtomicLong();
  private volatile long allowedBytes;
  private volatile boolean hasRoom;

  private Iterator<Map.Entry<Key, Versions>> unswept = Collections.emptyIterator();
  private long sweptEra;
  private long sweptAt;

  /** Makes a cache that shares its bound with no other. */
  public NearCache(long maxBytes) {
    this(maxBytes, new HeapBudget());
  }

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

  /** Returns how many changes its log may hold at present. Both are powers of two. */
  public int logCapacity(int wanted) {
    return Math.min(wanted, budget.logCapacity());
  }

  long maxBytes() {
    return maxBytes;
  }

  long usedBytes() {
    return usedBytes.get();
  }

  /** Evicts at once whatever no longer fits. */
  void allow(long bytes) {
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

  /** Returns the same without making a key, or null if the arguments are not simple. */
  public @Nullable Versions get(
      KeyProbe probe, long era, long scope, Key.Owner function, @Nullable Object[] arguments) {
    if (!probe.aim(era, scope, function, arguments)) {
      return null;
    }
    // Recording a use costs more than finding the entry, and matters little until some must go.
    Versions found =
        hasRoom && ThreadLocalRandom.current().nextInt(USES_TO_A_RECORD) != 0
            ? byProbe.policy().getIfPresentQuietly(probe)
            : byProbe.getIfPresent(probe);
    probe.clear();
    return found;
  }

  public void put(Key key, Entry entry) {
    int incoming = bytesOf(key, entry);
    if (allowedBytes < maxBytes && usedBytes.get() + incoming > allowedBytes) {
      budget.makeRoom(this, incoming);
    }
    cache
        .asMap()
        .compute(
            key,
            (same, old) -> {
              Versions versions = old == null ? new Versions(entry, null) : old.with(entry);
              count(key, (long) weigh(key, versions) - (old == null ? 0 : weigh(key, old)));
              return versions;
            });
  }

  public void remove(Key key) {
    Versions removed = cache.asMap().remove(key);
    if (removed != null) {
      count(key, -weigh(key, removed));
    }
  }

  /** Classifies the miss of a key that has no versions. */
  public Miss missOfAbsent(Key key) {
    return budget.ghosts.missOf(key.hashCode());
  }

  /** Returns the keys that are used most. */
  public Set<Key> hottest(int limit) {
    return cache.policy().eviction().orElseThrow().hottest(limit).keySet();
  }

  public void clear() {
    cache.asMap().keySet().forEach(this::remove);
  }

  /** Drops the entries, and leaves its share to the other caches. */
  @Override
  public void close() {
    clear();
    budget.remove(this);
    allow(0);
  }

  public long bytes() {
    cache.cleanUp();
    return usedBytes.get();
  }

  /**
   * Does one slice of upkeep: advances entries that nobody reads, before the log forgets the
   * changes that they would be checked against, and drops those of past eras. Returns whether there
   * is more to do.
   */
  public boolean sweep(Era era) {
    hasRoom = usedBytes.get() < allowedBytes / 2;
    long appended = era.log().appended();
    if (era.id() != sweptEra
        || (!unswept.hasNext() && appended - sweptAt >= era.log().capacity() / 4)) {
      unswept = cache.asMap().entrySet().iterator();
      sweptEra = era.id();
      sweptAt = appended;
    }
    for (int i = 0; i < SWEEP_SLICE && unswept.hasNext(); i++) {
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

  private void count(Key key, long bytes) {
    usedBytes.addAndGet(bytes);
    key.owner().addBytes(bytes);
  }

  private static int weigh(Key key, Versions versions) {
    return CAFFEINE_BYTES_PER_KEY + key.bytes() + versions.bytes();
  }

  private void onEviction(@Nullable Key key, @Nullable Versions versions) {
    if (key != null && versions != null) {
      count(key, -weigh(key, versions));
      budget.ghosts.add(key.hashCode(), Miss.CAPACITY);
    }
  }
}
