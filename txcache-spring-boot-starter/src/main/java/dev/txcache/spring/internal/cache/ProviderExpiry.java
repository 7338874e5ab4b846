package dev.txcache.spring.internal.cache;

import com.github.benmanes.caffeine.cache.LoadingCache;
import com.github.benmanes.caffeine.cache.Policy;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import javax.cache.configuration.CompleteConfiguration;
import javax.cache.expiry.ExpiryPolicy;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.data.redis.cache.RedisCacheWriter.TtlFunction;

/**
 * Reads how long another provider's cache keeps an entry. Zero means for ever. An expiry after
 * idleness is counted from the write, so it never comes later than the provider's.
 */
final class ProviderExpiry {
  private static final Duration LONGEST = Duration.ofDays(365);

  private ProviderExpiry() {}

  /** Returns null if the expiry cannot be read, as when code decides it for each entry. */
  static @Nullable Duration of(Cache cache) {
    Object store = cache.getNativeCache();
    if (store instanceof com.github.benmanes.caffeine.cache.Cache<?, ?> caffeine) {
      return ofCaffeine(caffeine.policy());
    }
    if (cache.getClass() == ConcurrentMapCache.class) {
      // Any other map may be a view of a cache that expires.
      return store instanceof ConcurrentHashMap ? Duration.ZERO : null;
    }
    return switch (cache.getClass().getName()) {
      case ProviderCaches.REDIS -> Redis.expiry(cache);
      case ProviderCaches.JCACHE -> JCache.expiry(store);
      default -> null;
    };
  }

  /** Returns whether the cache computes missing values itself, with a {@code CacheLoader}. */
  static boolean loadsByItself(Cache cache) {
    return cache.getNativeCache() instanceof LoadingCache
        || (cache.getClass().getName().equals(ProviderCaches.JCACHE)
            && JCache.readsThrough(cache.getNativeCache()));
  }

  private static @Nullable Duration ofCaffeine(Policy<?, ?> policy) {
    return policy.expireVariably().isPresent()
        ? null
        : Stream.concat(policy.expireAfterWrite().stream(), policy.expireAfterAccess().stream())
            .map(expiration -> finite(expiration.getExpiresAfter()))
            .reduce(Duration.ZERO, MaxAges::shorter);
  }

  /** Caps an expiry, and keeps one of zero from being taken for none. */
  private static Duration finite(Duration expiry) {
    return expiry.isZero() ? Duration.ofNanos(1) : MaxAges.shorter(expiry, LONGEST);
  }

  // Each optional library has a class of its own, which is loaded only where that library is.

  private static final class Redis {
    static @Nullable Duration expiry(Cache cache) {
      TtlFunction function = ((RedisCache) cache).getCacheConfiguration().getTtlFunction();
      if (function.getClass() != TtlFunction.just(Duration.ofSeconds(1)).getClass()) {
        return null;
      }
      Duration expiry = function.getTimeToLive("", null);
      return expiry.isZero() || expiry.isNegative() ? Duration.ZERO : finite(expiry);
    }
  }

  private static final class JCache {
    static @Nullable Duration expiry(Object store) {
      javax.cache.Cache<?, ?> cache = (javax.cache.Cache<?, ?>) store;
      if (cache.getClass().getName().startsWith("org.ehcache.")) {
        return Ehcache.expiry(cache);
      }
      // Another provider's own configuration can have an expiry that the standard's does not show.
      Duration standard = standardExpiry(cache);
      return standard == null || standard.isZero() ? null : standard;
    }

    static @Nullable Duration standardExpiry(javax.cache.Cache<?, ?> cache) {
      CompleteConfiguration<?, ?> configuration = configuration(cache);
      ExpiryPolicy policy =
          configuration == null ? null : configuration.getExpiryPolicyFactory().create();
      if (policy == null || !policy.getClass().getPackageName().equals("javax.cache.expiry")) {
        return null;
      }
      javax.cache.expiry.Duration expiry = policy.getExpiryForCreation();
      return expiry.isEternal()
          ? Duration.ZERO
          : finite(Duration.ofNanos(expiry.getTimeUnit().toNanos(expiry.getDurationAmount())));
    }

    static boolean readsThrough(Object store) {
      CompleteConfiguration<?, ?> configuration = configuration((javax.cache.Cache<?, ?>) store);
      return configuration != null && configuration.isReadThrough();
    }

    @SuppressWarnings("unchecked") // the standard's signature admits no class literal
    private static @Nullable CompleteConfiguration<?, ?> configuration(
        javax.cache.Cache<?, ?> cache) {
      try {
        return cache.getConfiguration(CompleteConfiguration.class);
      } catch (IllegalArgumentException notSupported) {
        return null;
      }
    }
  }

  private static final class Ehcache {
    private static final Set<String> FIXED =
        Set.of("TimeToLiveExpiryPolicy", "TimeToIdleExpiryPolicy");

    @SuppressWarnings("unchecked") // no key or value is passed to the policy
    static @Nullable Duration expiry(javax.cache.Cache<?, ?> cache) {
      org.ehcache.expiry.ExpiryPolicy<Object, Object> policy =
          cache.unwrap(org.ehcache.Cache.class).getRuntimeConfiguration().getExpiryPolicy();
      String kind = policy.getClass().getSimpleName();
      if (policy == org.ehcache.expiry.ExpiryPolicy.NO_EXPIRY) {
        return Duration.ZERO;
      } else if (kind.equals("ExpiryPolicyToEhcacheExpiry")) {
        return JCache.standardExpiry(cache);
      }
      return FIXED.contains(kind) && policy.getClass().getName().startsWith("org.ehcache.")
          ? finite(policy.getExpiryForCreation("", ""))
          : null;
    }
  }
}
