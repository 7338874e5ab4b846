package dev.txcache.server.internal.store;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.share.VersionList;
import dev.txcache.internal.store.EvictedKeys;
import dev.txcache.internal.store.Miss;
import java.util.Iterator;
import java.util.Map;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * The entries of one era, bounded in bytes. Thread-safe.
 *
 * <p>A key's value in the cache is its one version, or an array of them if it has several. Most
 * have one, and so save an array.
 */
public final class Store {
  private final Cache<SharedKey, Object> cache;
  private final Footprint footprint = new Footprint();
  private final EvictedKeys evictedKeys = new EvictedKeys(1 << 20);
  private final Sampler sampler = new Sampler();
  private final Tally tally;
  private final long maxBytes;

  /** Replaced if the feed has had to begin its log again. */
  private volatile Era era;

  Store(Era era, long maxBytes, Tally tally) {
    this.era = era;
    this.maxBytes = maxBytes;
    this.tally = tally;
    this.cache =
        Caffeine.newBuilder()
            .maximumWeight(maxBytes)
            .<SharedKey, Object>weigher((key, held) -> Footprint.weigh(versions(held)))
            .evictionListener((key, held, cause) -> onEviction(requireNonNull(key), versions(held)))
            .executor(Runnable::run)
            .build();
  }

  Era era() {
    return era;
  }

  void follow(Era sameEra) {
    era = sameEra;
  }

  Sampler sampler() {
    return sampler;
  }

  public Footprint footprint() {
    return footprint;
  }

  /** Returns the newest version that may be valid at any of these pins. */
  public byte @Nullable [] find(SharedKey key, long oldest, long newest) {
    Object held =
        sampler.draws() ? cache.getIfPresent(key) : cache.policy().getIfPresentQuietly(key);
    byte[] found = VersionList.find(versions(held), era.log(), oldest, newest);
    if (found != null) {
      tally.hits.increment();
    }
    return found;
  }

  /** Counts a lookup that has found nothing, and returns why it did not. */
  public Miss missed(SharedKey key, long newest) {
    byte[][] versions = versions(cache.policy().getIfPresentQuietly(key));
    Miss kind =
        versions.length == 0
            ? evictedKeys.missOf(key.hashCode())
            : VersionList.missAmong(versions, newest);
    requireNonNull(tally.misses.get(kind)).increment();
    return kind;
  }

  /** Takes ownership of a version that has been checked. */
  public void put(SharedKey key, byte[] version) {
    tally.valueSizes.accept(version.length - Version.valueAt(version));
    update(key, versions -> VersionList.with(versions, version, era.log()));
  }

  /** Checks a key's versions through the log's head, and drops those that ended before the pin. */
  void tidy(SharedKey key, byte[][] seen, long usableSince) {
    int stale = seen.length - VersionList.usableSince(seen, era.log(), usableSince).length;
    if (stale > 0) {
      update(key, versions -> VersionList.usableSince(versions, era.log(), usableSince));
      evictedKeys.add(key.hashCode(), Miss.STALENESS);
      tally.staleVersions.add(stale);
    }
  }

  /** Does not count as use. */
  Iterator<Map.Entry<SharedKey, byte[][]>> contents() {
    Iterator<Map.Entry<SharedKey, Object>> entries = cache.asMap().entrySet().iterator();
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return entries.hasNext();
      }

      @Override
      public Map.Entry<SharedKey, byte[][]> next() {
        Map.Entry<SharedKey, Object> next = entries.next();
        return Map.entry(next.getKey(), versions(next.getValue()));
      }
    };
  }

  boolean isNearlyFull() {
    return cache.policy().eviction().orElseThrow().weightedSize().orElseThrow() > maxBytes / 4 * 3;
  }

  private void update(SharedKey key, UnaryOperator<byte[][]> change) {
    cache
        .asMap()
        .compute(
            key,
            (same, held) -> {
              byte[][] before = versions(held);
              byte[][] after = change.apply(before);
              footprint.replace(before, after);
              return after.length == 0 ? null : after.length == 1 ? after[0] : after;
            });
  }

  private void onEviction(SharedKey key, byte[][] versions) {
    footprint.replace(versions, VersionList.EMPTY);
    evictedKeys.add(key.hashCode(), Miss.CAPACITY);
    tally.evictedKeys.increment();
  }

  private static byte[][] versions(@Nullable Object held) {
    return held instanceof byte[] only
        ? new byte[][] {only}
        : held == null ? VersionList.EMPTY : (byte[][]) held;
  }
}
