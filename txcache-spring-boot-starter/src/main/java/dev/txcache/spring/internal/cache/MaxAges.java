package dev.txcache.spring.internal.cache;

import java.time.Duration;
import java.util.Collection;
import java.util.Map;

/** The maximum ages that the properties state. Zero stands for none. */
record MaxAges(Map<String, Duration> byCache) {
  static Duration shorter(Duration one, Duration other) {
    return one.isZero() || (!other.isZero() && other.compareTo(one) < 0) ? other : one;
  }

  Duration shortestOf(Collection<String> caches) {
    return caches.stream()
        .map(cache -> byCache.getOrDefault(cache, Duration.ZERO))
        .reduce(Duration.ZERO, MaxAges::shorter);
  }

  /** For a name that a resolver may have made from one that has an age. */
  Duration shortestWithin(String name) {
    return shortestOf(byCache.keySet().stream().filter(name::contains).toList());
  }
}
