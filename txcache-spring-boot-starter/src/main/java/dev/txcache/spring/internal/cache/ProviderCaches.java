package dev.txcache.spring.internal.cache;

import java.util.Objects;
import java.util.Set;
import java.util.UUID;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheConfiguration;

/**
 * Knows how other providers' caches and managers keep callers apart. Classes are compared by name,
 * because the libraries are optional, and exactly, because a subclass may do anything.
 */
final class ProviderCaches {
  static final String REDIS = "org.springframework.data.redis.cache.RedisCache";
  static final String JCACHE = "org.springframework.cache.jcache.JCacheCache";

  private static final String TRANSACTION_AWARE =
      "org.springframework.cache.transaction.TransactionAwareCacheDecorator";
  private static final Set<String> STOCK_CACHES =
      Set.of(
          REDIS,
          JCACHE,
          "org.springframework.cache.caffeine.CaffeineCache",
          "org.springframework.cache.concurrent.ConcurrentMapCache");
  private static final Set<String> STOCK_MANAGERS =
      Set.of(
          "org.springframework.cache.caffeine.CaffeineCacheManager",
          "org.springframework.cache.concurrent.ConcurrentMapCacheManager",
          "org.springframework.cache.jcache.JCacheCacheManager",
          "org.springframework.cache.support.SimpleCacheManager",
          "org.springframework.data.redis.cache.RedisCacheManager");
  static final String PARTITION_KEY = "dev.txcache.partition";

  private ProviderCaches() {}

  static boolean isStock(Cache cache) {
    return STOCK_CACHES.contains(cache.getClass().getName());
  }

  /** Returns whether the manager is known to give every caller the same cache for a name. */
  static boolean isStock(CacheManager manager) {
    return STOCK_MANAGERS.contains(manager.getClass().getName());
  }

  /** Returns whether the manager extends a stock one, and so likely has one cache per name. */
  static boolean extendsStock(CacheManager manager) {
    return Stream.<Class<?>>iterate(manager.getClass(), Objects::nonNull, Class::getSuperclass)
        .anyMatch(type -> STOCK_MANAGERS.contains(type.getName()));
  }

  /** Removes Spring's decorator, because TxCache's caches wait for the commit by themselves. */
  static Cache withoutTransactionAwareness(Cache cache) {
    return cache.getClass().getName().equals(TRANSACTION_AWARE)
        ? withoutTransactionAwareness(TransactionSupport.targetOf(cache))
        : cache;
  }

  static Cache withTransactionAwareness(Cache cache) {
    return TransactionSupport.decorate(cache);
  }

  /** Returns whether the cache may be the application's own class, which may change its keys. */
  static boolean isCustom(Cache cache) {
    String type = cache.getClass().getName();
    return !isStock(cache)
        && !type.startsWith("com.hazelcast.")
        && !type.startsWith("org.cache2k.")
        && !type.startsWith("org.infinispan.")
        && !type.startsWith("org.redisson.");
  }

  /** Returns an object that, with the name, identifies the contents even of a per-call cache. */
  static Object storeOf(Cache cache) {
    Object store = cache.getNativeCache();
    if (cache.getClass().getName().equals(REDIS)) {
      return cache;
    }
    boolean isKnown = !isCustom(cache) || store instanceof com.github.benmanes.caffeine.cache.Cache;
    return isKnown ? store : cache.getClass();
  }

  /** Returns a supplier of the caller's partition, or null if all callers see the same contents. */
  static @Nullable Supplier<String> partitionOf(Cache cache) {
    if (cache.getClass().getName().equals(REDIS)) {
      return () -> Redis.prefixOf(cache);
    }
    return isCustom(cache) ? () -> partitionMarker(cache) : null;
  }

  /** Stores a random marker under a fixed key. Callers that the cache separates get their own. */
  private static String partitionMarker(Cache cache) {
    try {
      Cache.ValueWrapper found = cache.get(PARTITION_KEY);
      if (found != null) {
        return String.valueOf(found.get());
      }
      String mark = UUID.randomUUID().toString();
      found = cache.putIfAbsent(PARTITION_KEY, mark);
      return found == null ? mark : String.valueOf(found.get());
    } catch (RuntimeException e) {
      // The cache may be down, or hold only other types. This caller then shares with nobody.
      return UUID.randomUUID().toString();
    }
  }

  // Each optional library has a class of its own, which is loaded only where that library is.

  private static final class TransactionSupport {
    static Cache targetOf(Cache cache) {
      return ((TransactionAwareCacheDecorator) cache).getTargetCache();
    }

    static Cache decorate(Cache cache) {
      return new TransactionAwareCacheDecorator(cache);
    }
  }

  private static final class Redis {
    static String prefixOf(Cache cache) {
      RedisCacheConfiguration configuration = ((RedisCache) cache).getCacheConfiguration();
      return configuration.usePrefix() ? configuration.getKeyPrefixFor(cache.getName()) : "";
    }
  }
}
