package dev.txcache.spring.internal.cache;

import java.time.Duration;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;

/** What this process knows of one of TxCache's caches. Thread-safe. */
final class CacheState {
  /**
   * How a method makes its entries' keys from one of Spring's.
   *
   * @param spreadsKey whether they are its arguments, which a {@code SimpleKey} holds together
   * @param namesCache whether they start with {@link NamedCache#identity}
   */
  record KeyForm(boolean spreadsKey, boolean namesCache) {}

  /** Evictions go by this, so they reach every cache of the name. */
  final String name;

  /** Tells it from every other cache, in this process and in any that shares its entries. */
  final String id;

  /** Zero if it has none. */
  final Duration maxAge;

  /** The methods whose results can be looked up by hand. */
  final Map<CallSite, KeyForm> readers = new ConcurrentHashMap<>();

  volatile boolean hasPuts;

  /** One of its methods has read a table. Then no method is served a value that was put. */
  volatile boolean isTableBacked;

  /** One of its methods has run and read none, so an entry may hide a value that is put. */
  volatile boolean hasRunWithoutTable;

  /** A router or a resolver finds a caller's tenant in it, so its puts cannot go by that. */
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
