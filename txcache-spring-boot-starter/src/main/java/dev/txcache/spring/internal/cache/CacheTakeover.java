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
 * Puts one of TxCache's caches in the place of each that the application hands over. Thread-safe.
 *
 * <p>The application's managers and resolvers still choose the cache for each call, so whatever
 * they keep apart stays apart. TxCache's cache takes its name and its expiry from theirs.
 */
final class CacheTakeover {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** The bound on the names of one store. Any other cache lasts as long as the provider's. */
  private static final int MAX_NAMES = 100_000;

  /**
   * A cache that an operation has resolved.
   *
   * @param cache if it is taken and has no obstacle, a {@link NamedCache} or a decorator around one
   * @param isFixed whether every call of the operation gets the same
   * @param whyUnfit why TxCache cannot take its place, though it should
   */
  record Resolved(Cache cache, boolean isTaken, boolean isFixed, @Nullable Explanation whyUnfit) {}

  private record Registration(CacheState state, @Nullable Explanation whyUnfit) {}

  private final CachingContext caching;
  private final CacheSelection selection;
  private final Map<Object, Map<String, Registration>> byStore = BeanIdentities.byIdentity();

  /** By these a decorator around a stand-in is recognized. */
  private final Map<Object, Boolean> nativeCachesOfProxies = BeanIdentities.byIdentity();

  private final Map<Cache, Cache> proxies = weakValues(Caffeine.newBuilder().weakKeys());
  private final Map<String, CacheState> byId = weakValues(Caffeine.newBuilder());

  /** Those that an annotation names, and its manager does not have. */
  private final Map<String, NamedCache> unmanaged = new ConcurrentHashMap<>();

  CacheTakeover(CachingContext caching, CacheSelection selection) {
    this.caching = caching;
    this.selection = selection;
  }

  private static <K, V> Map<K, V> weakValues(Caffeine<Object, Object> builder) {
    return builder.weakValues().executor(Runnable::run).<K, V>build().asMap();
  }

  /** Returns a manager through which a cache that is used by hand is TxCache's too. */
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
    // A resolver may make this name from a claimed one, and then its evictions must reach us.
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

  /** Takes in a cache that a resolver has found for an operation that declares these names. */
  Resolved resolve(Cache found, Collection<String> declared) {
    String name = found.getName();
    return resolve(found, declared.contains(name) ? List.of(name) : declared, null);
  }

  /** Returns why a cache that should be taken cannot be, or null. */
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

  /** A cache that keeps nothing is the application's way to say that a call is not to be cached. */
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
    return byName.computeIfAbsent(original.getName(), name -> describe(original, asked, manager));
  }

  private Registration describe(
      Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    String name = original.getName();
    Duration stated =
        MaxAges.shorter(
            caching.maxAges.shortestOf(asked), caching.maxAges.shortestOf(List.of(name)));
    Duration expiry = ProviderExpiry.of(original);
    Explanation whyUnfit = null;
    if (ProviderExpiry.loadsByItself(original)) {
      whyUnfit = Reason.CACHE_LOADER;
    } else if (expiry == null && stated.isZero()) {
      stated = caching.maxAges.shortestWithin(name);
      if (stated.isZero()) {
        whyUnfit = Reason.UNREADABLE_EXPIRY.with(original.getClass().getSimpleName());
      }
    }
    if (whyUnfit != null && caching.dispatcher() != null) {
      String problem = withFix(whyUnfit, asked.stream().findFirst().orElse(name));
      LOG.log(Level.WARNING, "TxCache cannot take the cache {0}, which {1}", name, problem);
    }
    Duration maxAge = expiry == null ? stated : MaxAges.shorter(stated, expiry);
    String id = idOnEveryNode(original, asked, manager);
    CacheState state = id == null ? null : new CacheState(name, id, maxAge);
    if (state == null || byId.putIfAbsent(state.id, state) != null) {
      state = new CacheState(name, UUID.randomUUID().toString(), maxAge);
    }
    return new Registration(state, whyUnfit);
  }

  /**
   * Returns null unless its manager has one cache of that name. A manager that keeps one for each
   * tenant shows nothing by which another node would know it.
   */
  private @Nullable String idOnEveryNode(
      Cache original, Collection<String> asked, @Nullable CacheManager manager) {
    if (ProviderCaches.storeOf(original) instanceof Class<?> custom) {
      // Its partition says the rest.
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
