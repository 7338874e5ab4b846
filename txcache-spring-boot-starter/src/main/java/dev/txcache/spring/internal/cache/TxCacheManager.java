package dev.txcache.spring.internal.cache;

import java.util.Collection;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;

/** TxCache's caches by name. It is also the manager of an application that has no other. */
public final class TxCacheManager implements CacheManager {
  private static final int MAX_CACHES = 4096;

  private final Calls calls;
  private final Map<String, NamedCache> caches = new ConcurrentHashMap<>();

  public TxCacheManager(Calls calls) {
    this.calls = calls;
  }

  @Override
  public Cache getCache(String name) {
    return named(name);
  }

  NamedCache named(String name) {
    if (caches.size() >= MAX_CACHES && !caches.containsKey(name)) {
      throw new IllegalStateException(
          "TxCache has "
              + MAX_CACHES
              + " caches already. Put what varies in the key, not the name.");
    }
    return caches.computeIfAbsent(name, absent -> new NamedCache(name, calls));
  }

  @Override
  public Collection<String> getCacheNames() {
    return Set.copyOf(caches.keySet());
  }
}
