package dev.txcache.harness.contenders;

import java.util.ArrayList;
import java.util.List;

/** A way to cache. */
public enum Contender {
  NO_CACHE("No cache"),
  /** Shows what the extension costs an application that does not use it. */
  NO_CACHE_EXTENSION("No cache, extension loaded"),
  /** Has the indexes by which the caches are filled, to show what those alone would gain. */
  NO_CACHE_INDEXED("No cache, word index"),
  CAFFEINE("Caffeine"),
  REDIS("Redis"),
  TXCACHE("TxCache"),
  TXCACHE_SERVERS("TxCache with servers"),
  /**
   * Invalidates as usual, and takes any hit that is fresh enough, whatever else the transaction has
   * read.
   */
  TXCACHE_INCONSISTENT("TxCache, consistency off"),
  /** Caffeine that never evicts or times out. Its answers are wrong, and only first reads miss. */
  CEILING("All-hit ceiling");

  private final String label;

  Contender(String label) {
    this.label = label;
  }

  public String label() {
    return label;
  }

  public boolean isTxCache() {
    return this == TXCACHE || this == TXCACHE_SERVERS || this == TXCACHE_INCONSISTENT;
  }

  /** Returns whether the application has to evict for it. */
  public boolean needsEvictions() {
    return this == CAFFEINE || this == REDIS;
  }

  public boolean caches() {
    return isTxCache() || needsEvictions() || this == CEILING;
  }

  /** Returns those that this machine can run. */
  public static List<Contender> available(Contender... wanted) {
    List<Contender> found = new ArrayList<>(List.of(wanted));
    if (!RedisServer.isInstalled() && found.remove(REDIS)) {
      System.err.println("Redis is left out, because redis-server is not on the PATH.");
    }
    return found;
  }
}
