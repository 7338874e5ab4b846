package dev.txcache.spring.internal.cache;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What this process knows of one of TxCache's caches. Thread-safe. */
final class CacheState {
  /**
   * How a method turns one of Spring's keys into the key of an entry.
   *
   * @param spreadsKey whether a {@code SimpleKey} is taken apart into the method's arguments
   * @param namesCache whether the entry's key starts with {@link NamedCache#identity}
   */
  record KeyForm(boolean spreadsKey, boolean namesCache) {}

  /** Evictions are sent by name, so they reach every cache that has this name. */
  final String name;

  /** Differs from the id of every other cache, here and in processes that share entries. */
  final String id;

  /** Zero if the cache has no maximum age. */
  final Duration maxAge;

  /** The methods whose results can be looked up by hand. */
  final Map<CallSite, KeyForm> readers = new ConcurrentHashMap<>();

  volatile boolean hasPuts;

  /** Set once a method of the cache has read a table. No method is then served a put value. */
  volatile boolean isTableBacked;

  /** Set once a method has run without reading a table. Its entry could hide a later put. */
  volatile boolean hasRunWithoutTable;

  /** Set once a router or resolver uses the cache to find a tenant. Puts then serve any caller. */
  volatile boolean isReadToLearnCaller;

  CacheState(String name, String id, Duration maxAge) {
    this.name = name;
    this.id = id;
    this.maxAge = maxAge;
  }

  boolean mayServePuts() {
    return hasPuts && !isTableBacked;
  }

  void onRun(boolean hasReadTable) {
    if (hasReadTable && !isTableBacked) {
      isTableBacked = true;
    } else if (!hasReadTable && !hasRunWithoutTable) {
      hasRunWithoutTable = true;
    }
  }
}
