package dev.txcache.spring.internal.cache;

import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.support.NoOpCache;

/**
 * Replaces each provider's cache that {@link CacheSelection} takes with a {@link NamedCache}.
 * Annotations get it from {@link #resolve}, and code that asks a manager gets a proxy. Thread-safe.
 *
 * <p>The application's managers and resolvers still choose the cache for each call, so whatever
 * they keep apart stays apart. The replacement takes its name and expiry from the original.
 */
final class CacheTakeover {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** Bounds the names of one store. Other registrations go when the provider's cache does. */
  private static final int MAX_NAMES = 100_000;

  /**
   * A cache that an operation has resolved.
   *
   * @param cache a {@link NamedCache} or a decorator around one, if the cache is taken and fit
   * @param isFixed whether every call of the operation gets the same cache
   * @param whyUnfit why TxCache cannot replace a cache that it should take, or null
   */
  record Resolved(Cache cache, boolean isTaken, boolean isFixed, @Nullable Explanation whyUnfit) {}

  private record Registration(CacheState state, @Nullable Explanation whyUnfit) {}

  private final CachingContext caching;
  private final CacheSelection selection;
  private final Map<Object, Map<String, Registration>> byStore = BeanIdentities.byIdentity();

  /** A decorator around one of the proxies is recognized by its native cache. */
  private final Map<Object, Boolean> nativeCachesOfProxies = BeanIdentities.byIdentity();

  private final Map<Cache, Cache> proxies = weakValues(Caffeine.newBuilder().weakKeys());
  private final Map<String, CacheState> byId = weakValues(Caffeine.newBuilder());

  /** The caches that an annotation names and its manager does not have. */
  private final Map<String, NamedCache> unmanaged = new ConcurrentHashMap<>();

  CacheTakeover(CachingContext caching, CacheSelection selection) {
    this.caching = caching;
    this.selection = selection;
  }

  private static <K, V> Map<K, V> weakValues(Caffeine<Object, Object> builder) {
    return builder.weakValues().executor(Runnable::run).<K, V>build().asMap();
  }

  /** Returns a proxy of the manager, so that caches that are used by hand are TxCache's too. */
  Object proxyFor(CacheManager manager) {
    return CacheProxies.ofManager(manager, (name, found) -> proxyFor(manager, name, found));
  }

  private Cache proxyFor(CacheManager manager, String name, Cache found) {
    Cache original = ProviderCaches.withoutTransactionAwareness(found);
    if (CacheProxies.behind(original) != original || isDecoratedProxy(original)) {
      return found;
    }
    boolean isTaken = takes(original, List.of(name), manager);
    if (!isTaken) {
      ThreadState.current().requireMaxAge(Reason.OTHER_CACHE_MANAGER);
    }
    // A resolver may derive this name from a claimed one. Its evictions must then reach TxCache.
    if (!isTaken && (original instanceof NoOpCache || !selection.mayDeriveFromClaimed(name))) {
      return found;
    }
    Registration registration = register(original, List.of(name), manager);
    if (registration.whyUnfit != null) {
      return found;
    }
    Cache proxy =
        proxies.computeIfAbsent(
            original,
            absent ->
                CacheProxies.ofCache(original, namedCacheFor(original, registration), !isTaken));
    if (isTaken) {
      nativeCachesOfProxies.put(original.getNativeCache(), true);
    }
    return original == found ? proxy : ProviderCaches.withTransactionAwareness(proxy);
  }

  /** Resolves an operation's caches by their names. */
  List<Resolved> resolve(CacheManager proxy, CacheOperation operation) {
    CacheManager manager = CacheProxies.behind(proxy);
    List<Resolved> all = new ArrayList<>(1);
    for (String name : operation.getCacheNames()) {
      Cache found = manager.getCache(name);
      if (found != null) {
        all.add(resolve(found, List.of(name), manager));
      } else if (selection.takes(name, manager)) {
        NamedCache own = unmanaged.computeIfAbsent(name, this::newUnmanaged);
        all.add(new Resolved(own, true, ProviderCaches.isStock(manager), null));
      } else {
        throw new IllegalArgumentException(
            "Cannot find cache named '" + name + "' for " + operation);
      }
    }
    return all;
  }

  /** Resolves a cache that a {@code CacheResolver} has found for an operation with these names. */
  Resolved resolve(Cache found, Collection<String> declared) {
    String name = found.getName();
    return resolve(found, declared.contains(name) ? List.of(name) : declared, null);
  }

  /** Returns why a cache that should be taken cannot be, with the fix. Returns null if it can. */
  @Nullable String problemWith(CacheManager manager, String name) {
    Cache found = manager.getCache(name);
    Explanation why = found == null ? null : resolve(found, List.of(name), manager).whyUnfit;
    return why == null ? null : withFix(why, name);
  }

  private static String withFix(Explanation why, String cache) {
    return why.withFix().replace("<cache>", cache);
  }

  private Resolved resolve(Cache found, Collection<String> asked, @Nullable CacheManager manager) {
    Cache original = CacheProxies.behind(ProviderCaches.withoutTransactionAwareness(found));
    if (original instanceof NamedCache || isDecoratedProxy(original)) {
      return new Resolved(original, true, false, null);
    }
    if (!takes(original, asked, manager)) {
      return new Resolved(found, false, false, null);
    }
    Registration registration = register(original, asked, manager);
    if (registration.whyUnfit != null) {
      return new Resolved(found, true, false, registration.whyUnfit);
    }
    NamedCache own = namedCacheFor(original, registration);
    boolean isFixed =
        manager != null && ProviderCaches.isStock(manager) && own.isSameForAllCallers();
    return new Resolved(own, true, isFixed, null);
  }

  /** A {@link NoOpCache} is never taken: by it, the application says not to cache a call. */
  private boolean takes(Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    boolean takes = selection.takes(original.getName(), manager);
    for (String name : asked) {
      takes |= selection.takes(name, manager);
    }
    return takes && !(original instanceof NoOpCache);
  }

  private boolean isDecoratedProxy(Cache cache) {
    if (!ProviderCaches.isCustom(cache) || cache instanceof NoOpCache) {
      return false;
    }
    Object store = cache.getNativeCache();
    return store != null
        && nativeCachesOfProxies.containsKey(store)
        && !NamedCache.behind(cache, ProviderCaches.PARTITION_KEY).isEmpty();
  }

  private NamedCache namedCacheFor(Cache original, Registration registration) {
    return new NamedCache(
        caching,
        registration.state,
        original.getNativeCache(),
        ProviderCaches.partitionOf(original));
  }

  private NamedCache newUnmanaged(String name) {
    CacheState state = new CacheState(name, name, caching.maxAges.shortestOf(List.of(name)));
    return new NamedCache(caching, state, name, null);
  }

  private Registration register(
      Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    Map<String, Registration> byName =
        byStore.computeIfAbsent(
            ProviderCaches.storeOf(original), absent -> new ConcurrentHashMap<>());
    Registration known = byName.get(original.getName());
    if (known != null) {
      return known;
    }
    if (byName.size() >= MAX_NAMES) {
      throw new IllegalStateException(
          "TxCache has "
              + MAX_NAMES
              + " caches already. Put what varies in the key, not the name.");
    }
    return byName.computeIfAbsent(
        original.getName(), name -> newRegistration(original, asked, manager));
  }

  private Registration newRegistration(
      Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    String name = original.getName();
    Duration statedAge =
        MaxAges.shorter(
            caching.maxAges.shortestOf(asked), caching.maxAges.shortestOf(List.of(name)));
    Duration expiry = ProviderExpiry.of(original);
    Explanation whyUnfit = null;
    if (ProviderExpiry.loadsByItself(original)) {
      whyUnfit = Reason.CACHE_LOADER;
    } else if (expiry == null && statedAge.isZero()) {
      statedAge = caching.maxAges.shortestWithin(name);
      if (statedAge.isZero()) {
        whyUnfit = Reason.UNREADABLE_EXPIRY.with(original.getClass().getSimpleName());
      }
    }
    if (whyUnfit != null && caching.dispatcher() != null) {
      String problem = withFix(whyUnfit, asked.stream().findFirst().orElse(name));
      LOG.log(Level.WARNING, "TxCache cannot take the cache {0}, which {1}", name, problem);
    }
    Duration maxAge = expiry == null ? statedAge : MaxAges.shorter(statedAge, expiry);
    String id = idOnEveryNode(original, asked, manager);
    CacheState state = id == null ? null : new CacheState(name, id, maxAge);
    if (state == null || byId.putIfAbsent(state.id, state) != null) {
      state = new CacheState(name, UUID.randomUUID().toString(), maxAge);
    }
    return new Registration(state, whyUnfit);
  }

  /**
   * Returns an id that all nodes agree on, or null if the manager may have several caches of this
   * name. A manager with one per tenant shows nothing by which another node could tell them apart.
   */
  private @Nullable String idOnEveryNode(
      Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    if (ProviderCaches.storeOf(original) instanceof Class<?> custom) {
      // The cache's partition tells callers apart.
      return custom.getSimpleName() + " " + original.getName();
    }
    String bean = caching.identities.singletonName(manager);
    boolean hasOne =
        manager != null
            && (ProviderCaches.isStock(manager)
                || (ProviderCaches.extendsStock(manager) && !asked.contains(original.getName())));
    return bean != null && hasOne ? bean + " " + original.getName() : null;
  }
}
