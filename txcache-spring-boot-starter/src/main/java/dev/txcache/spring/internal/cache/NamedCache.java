package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.value.ArgumentEncoder;
import dev.txcache.internal.value.UnfitException;
import java.lang.reflect.Field;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.SimpleKey;
import org.springframework.cache.support.NoOpCache;
import org.springframework.cache.support.SimpleValueWrapper;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ObjectUtils;
import org.springframework.util.ReflectionUtils;

/**
 * One cache, for use by hand. Thread-safe.
 *
 * <p>A value that is put by hand has no tags of SQL, so it is kept apart: no {@code @Cacheable}
 * method is ever served one. It lasts in this process until it is evicted in any, or grows too old.
 */
final class NamedCache implements Cache {
  private static final Duration DEFAULT_AGE_BY_HAND = Duration.ofDays(1);
  private static final Object ABSENT = new Object();

  private final String name;
  private final Calls calls;
  private final Site putByHand;
  private final Site loadedByHand;

  /** Those that have stored, each with whether its key is its method's arguments. */
  private final Map<Site, Boolean> sites = new ConcurrentHashMap<>();

  NamedCache(String name, Calls calls) {
    Duration maxAge = calls.maxAge(Set.of(name));
    this.name = name;
    this.calls = calls;
    this.putByHand =
        new Site(
            "Cache.put on " + name,
            calls.origin(NamedCache.class, "put " + name),
            Set.of(name),
            maxAge.isZero() ? DEFAULT_AGE_BY_HAND : maxAge,
            null);
    this.loadedByHand =
        new Site(
            "Cache.get on " + name,
            calls.origin(NamedCache.class, "get " + name),
            Set.of(name),
            maxAge,
            null);
  }

  /** Returns null for a key that cannot be encoded, which then stands for all keys. */
  static byte @Nullable [] encode(@Nullable Object key) {
    try {
      return ArgumentEncoder.encode(Map.of(), new Object[] {key});
    } catch (UnfitException e) {
      return null;
    }
  }

  void add(Site site, boolean isKeyedByArguments) {
    sites.put(site, isKeyedByArguments);
  }

  /** Returns what Spring's own evict and put operations act on. A put evicts, and never fills. */
  Cache forOperations() {
    return new NoOpCache(name) {
      @Override
      public void put(Object key, @Nullable Object value) {
        NamedCache.this.evict(key);
      }

      @Override
      public void evict(Object key) {
        NamedCache.this.evict(key);
      }

      @Override
      public boolean evictIfPresent(Object key) {
        return NamedCache.this.evictIfPresent(key);
      }

      @Override
      public void clear() {
        NamedCache.this.clear();
      }

      @Override
      public boolean invalidate() {
        return NamedCache.this.invalidate();
      }
    };
  }

  @Override
  public String getName() {
    return name;
  }

  @Override
  public Object getNativeCache() {
    return this;
  }

  @Override
  public @Nullable ValueWrapper get(Object key) {
    if (calls.hasSharedTier()) {
      // Another node may have put it.
      add(putByHand, false);
    }
    for (Site site : sites.keySet()) {
      Object found = peek(site, key);
      if (found != ABSENT) {
        return new SimpleValueWrapper(
            site == putByHand ? found : ObjectUtils.unwrapOptional(found));
      }
    }
    return null;
  }

  @Override
  public <T> @Nullable T get(Object key, @Nullable Class<T> type) {
    ValueWrapper found = get(key);
    Object value = found == null ? null : found.get();
    if (value != null && type != null && !type.isInstance(value)) {
      throw new IllegalStateException("The cached value is not of type " + type.getName());
    }
    return cast(value);
  }

  @Override
  public <T> @Nullable T get(Object key, Callable<T> loader) {
    Object put = sites.containsKey(putByHand) ? peek(putByHand, key) : ABSENT;
    if (put != ABSENT) {
      return cast(put);
    }
    add(loadedByHand, false);
    try {
      return cast(calls.call(loadedByHand, new Object[] {key}, new ByHand(key, loader)));
    } catch (Error e) {
      throw e;
    } catch (Throwable e) {
      throw new ValueRetrievalException(key, loader, e);
    }
  }

  /** Inside a transaction it only evicts, since the value may not outlast that transaction. */
  @Override
  public void put(Object key, @Nullable Object value) {
    evict(key);
    if (!TransactionSynchronizationManager.isActualTransactionActive()
        && !ThreadState.current().isInFrame()) {
      add(putByHand, false);
      run(putByHand, new Object[] {key}, new ByHand(key, () -> value));
    }
  }

  @Override
  public void evict(Object key) {
    calls.evict(Tags.ofEviction(name, encode(key)));
  }

  @Override
  public void clear() {
    calls.evict(Tags.ofEviction(name, null));
  }

  private @Nullable Object peek(Site site, Object key) {
    if (site == putByHand) {
      ThreadState.current().vary("reads a cache that is filled by hand");
    }
    boolean spreads = key instanceof SimpleKey && sites.getOrDefault(site, false);
    return run(site, spreads ? arguments((SimpleKey) key) : new Object[] {key}, new Peek(key));
  }

  private static Object[] arguments(SimpleKey key) {
    Field parameters = requireNonNull(ReflectionUtils.findField(SimpleKey.class, "params"));
    ReflectionUtils.makeAccessible(parameters);
    return (Object[]) requireNonNull(ReflectionUtils.getField(parameters, key));
  }

  private @Nullable Object run(Site site, Object[] arguments, Calls.Invocation invocation) {
    try {
      return calls.call(site, arguments, invocation);
    } catch (Throwable e) {
      ReflectionUtils.rethrowRuntimeException(e);
      throw new IllegalStateException(e);
    }
  }

  @SuppressWarnings({"unchecked", "TypeParameterUnusedInFormals"}) // as Spring's contract has it
  private static <T> @Nullable T cast(@Nullable Object value) {
    return (T) value;
  }

  private record ByHand(Object springKey, Callable<?> loader) implements Calls.Invocation {
    @Override
    public @Nullable Object run() throws Exception {
      return loader.call();
    }
  }

  private record Peek(Object springKey) implements Calls.Invocation {
    @Override
    public Object run() {
      return ABSENT;
    }

    @Override
    public boolean canRecompute() {
      return false;
    }

    @Override
    public boolean allowsStoring(@Nullable Object result) {
      return false;
    }
  }
}
