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
 * Knows how other providers' caches and managers keep callers apart. Classes go by name, since the
 * libraries are optional, and a subclass may do anything.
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

  /** Returns whether it gives every caller the same cache for a name. */
  static boolean isStock(CacheManager manager) {
    return STOCK_MANAGERS.contains(manager.getClass().getName());
  }

  /** Returns whether it is likely to have one cache of each name, whatever it is asked for. */
  static boolean extendsStock(CacheManager manager) {
    return Stream.<Class<?>>iterate(manager.getClass(), Objects::nonNull, Class::getSuperclass)
        .anyMatch(type -> STOCK_MANAGERS.contains(type.getName()));
  }

  /** TxCache's caches wait for the commit by themselves. */
  static Cache withoutTransactionAwareness(Cache cache) {
    return cache.getClass().getName().equals(TRANSACTION_AWARE)
        ? withoutTransactionAwareness(TransactionSupport.targetOf(cache))
        : cache;
  }

  static Cache withTransactionAwareness(Cache cache) {
    return TransactionSupport.decorate(cache);
  }

  /** Returns whether it may be the application's own, and so do anything with its keys. */
  static boolean isCustom(Cache cache) {
    String type = cache.getClass().getName();
    return !isStock(cache)
        && !type.startsWith("com.hazelcast.")
        && !type.startsWith("org.cache2k.")
        && !type.startsWith("org.infinispan.")
        && !type.startsWith("org.redisson.");
  }

  /**
   * Returns the object that, with a name, stands for its contents. A cache may be made per call.
   */
  static Object storeOf(Cache cache) {
    Object store = cache.getNativeCache();
    if (cache.getClass().getName().equals(REDIS)) {
      return cache;
    }
    boolean isKnown = !isCustom(cache) || store instanceof com.github.benmanes.caffeine.cache.Cache;
    return isKnown ? store : cache.getClass();
  }

  /** Returns what says which part of it a caller sees, or null if all callers see the same. */
  static @Nullable Supplier<String> partitionOf(Cache cache) {
    if (cache.getClass().getName().equals(REDIS)) {
      return () -> Redis.prefixOf(cache);
    }
    return isCustom(cache) ? () -> partitionMarker(cache) : null;
  }

  /** Callers that it keeps apart find different marks under one key, however it does that. */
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
      // It may be down, or hold only other types. Then this caller shares with nobody.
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
