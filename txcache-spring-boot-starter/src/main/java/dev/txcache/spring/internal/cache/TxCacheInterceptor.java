package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.spring.internal.cache.CacheTakeover.Resolved;
import dev.txcache.spring.internal.cache.CachedCall.Plan;
import dev.txcache.spring.internal.cache.NamedCache.Address;
import java.lang.reflect.Method;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.interceptor.SimpleCacheResolver;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.cache.support.NoOpCache;
import org.springframework.transaction.interceptor.TransactionAttributeSource;

/**
 * Replaces Spring's interceptor, and is where every {@code @Cacheable} call enters TxCache.
 *
 * <p>{@link #invoke} finds the call's {@link Plan}, which for a plain method is remembered, and
 * creates a {@link CachedCall}. That builds the key and goes through {@link CallDispatcher} to the
 * engine. On a miss, the engine runs a {@code MissBody}, which ends in {@link CachedCall#run}.
 *
 * <p>A cache manager would not do: it is not told when a method throws, or when {@code unless}
 * rejects its result. Spring still resolves the caches, evaluates every expression and performs
 * every other operation. A cache is "taken" if TxCache serves it in its provider's place.
 */
final class TxCacheInterceptor extends CacheInterceptor {
  private final transient ListableBeanFactory beans;
  private final transient CachingContext caching;

  /** Keyed by the target's own class, because repositories all have one ultimate target class. */
  private final transient Map<Class<?>, Map<Method, CachedMethod>> methods =
      new ConcurrentHashMap<>();

  private final transient RecentPlans recentPlans = new RecentPlans();
  private transient volatile boolean isInitialized;

  TxCacheInterceptor(CacheInterceptor original, ListableBeanFactory beans, CachingContext caching) {
    this.beans = beans;
    this.caching = caching;
    configure(
        original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
    setCacheOperationSource(original.getCacheOperationSource());
    setBeanFactory(beans);
  }

  @Override
  public void afterSingletonsInstantiated() {
    super.afterSingletonsInstantiated();
    isInitialized = true;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    CallDispatcher dispatcher = caching.dispatcher();
    Object target = call.getThis();
    if (dispatcher == null || target == null) {
      return super.invoke(call);
    }
    Plan fixed = recentPlans.get(call.getMethod(), target);
    if (fixed == null) {
      CachedMethod.OnBean onBean = describe(call.getMethod(), target).on(target);
      fixed = onBean.fixedPlan;
      if (fixed == null) {
        return resolveAndInvoke(dispatcher, onBean, call, target);
      }
      recentPlans.put(call.getMethod(), target, fixed);
    }
    return new CachedCall(caching, fixed, call, null).result(dispatcher);
  }

  /** Resolves the caches. Spring performs any other operations, around the cached call. */
  private @Nullable Object resolveAndInvoke(
      CallDispatcher dispatcher, CachedMethod.OnBean onBean, MethodInvocation call, Object target)
      throws Throwable {
    CachedMethod method = onBean.method();
    List<ResolvedOperation> own = new ArrayList<>(1);
    for (CachedMethod.Read read : method.reads) {
      ResolvedOperation resolved =
          isInitialized && caching.selection.takesAny()
              ? new ResolvedOperation(read, onBean, call)
              : null;
      if (resolved != null && resolved.isTaken()) {
        own.add(resolved);
      } else {
        ThreadState.current().requireMaxAge(Reason.OTHER_CACHE_MANAGER);
      }
    }
    if (own.isEmpty() || method.hasPut) {
      ThreadState thread = ThreadState.current();
      own.forEach(resolved -> resolved.site().onRunWithoutFrame(thread));
      return super.invoke(call);
    }
    if (!method.hasPutOrEvict && own.size() == method.reads.size()) {
      return invokeCached(dispatcher, method, own, call);
    }
    CacheOperationInvoker inner =
        () -> {
          try {
            return invokeCached(dispatcher, method, own, call);
          } catch (Throwable e) {
            throw new CacheOperationInvoker.ThrowableWrapper(e);
          }
        };
    try {
      return execute(inner, target, call.getMethod(), call.getArguments());
    } catch (CacheOperationInvoker.ThrowableWrapper e) {
      throw e.getOriginal();
    }
  }

  /** Makes the call under the first operation whose condition holds, or uncached if none does. */
  private @Nullable Object invokeCached(
      CallDispatcher dispatcher,
      CachedMethod method,
      List<ResolvedOperation> own,
      MethodInvocation call)
      throws Throwable {
    for (ResolvedOperation resolved : own) {
      Explanation reason = method.isAsynchronous ? Reason.ASYNCHRONOUS : resolved.whyUnfit;
      if (reason != null) {
        return dispatcher.runUncacheable(resolved.site(), reason, call::proceed);
      }
      if (resolved.conditionHolds()) {
        Plan plan = resolved.plan();
        return plan.addresses.isEmpty()
            ? dispatcher.runUncacheable(plan.site, Reason.OTHER_CACHE_MANAGER, call::proceed)
            : new CachedCall(caching, plan, call, resolved.read.isPlain() ? null : resolved)
                .result(dispatcher);
      }
      resolved.site().onRunWithoutFrame(ThreadState.current());
    }
    return call.proceed();
  }

  /** Gives Spring views of TxCache's caches in which it can put and evict, but never finds. */
  @Override
  protected Collection<? extends Cache> getCaches(
      CacheOperationInvocationContext<CacheOperation> context, CacheResolver resolver) {
    if (!caching.selection.takesAny()) {
      return super.getCaches(context, resolver);
    }
    CacheOperation operation = context.getOperation();
    Collection<String> names = operation.getCacheNames();
    List<Resolved> resolved =
        resolver.getClass() == SimpleCacheResolver.class && !names.isEmpty()
            ? caching.takeover.resolve(
                ((SimpleCacheResolver) resolver).getCacheManager(), operation)
            : super.getCaches(context, resolver).stream()
                .map(cache -> caching.takeover.resolve(cache, names))
                .toList();
    // If one cache is taken, the others are dropped, because nothing would invalidate them.
    boolean isTakenRead =
        operation instanceof CacheableOperation && resolved.stream().anyMatch(Resolved::isTaken);
    List<Cache> caches = new ArrayList<>(resolved.size());
    for (Resolved each : resolved) {
      if (!isTakenRead) {
        caches.add(
            each.cache() instanceof NamedCache own
                ? own.forOperation(caching.maxAges.shortestOf(names))
                : each.cache());
      } else if (each.isTaken()) {
        caches.add(new Taken(each));
      }
    }
    return caches;
  }

  private CachedMethod describe(Method method, Object target) {
    Map<Method, CachedMethod> ofType = methods.get(target.getClass());
    CachedMethod known = ofType == null ? null : ofType.get(method);
    if (known != null) {
      return known;
    }
    Class<?> type = AopProxyUtils.ultimateTargetClass(target);
    Collection<CacheOperation> operations =
        requireNonNull(getCacheOperationSource()).getCacheOperations(method, type);
    CachedMethod made =
        new CachedMethod(
            caching,
            method,
            type,
            target.getClass(),
            operations == null ? List.of() : operations,
            beans.getBeanProvider(TransactionAttributeSource.class).stream()
                .map(source -> source.getTransactionAttribute(method, type))
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null),
            getKeyGenerator().getClass() == SimpleKeyGenerator.class);
    return methods
        .computeIfAbsent(target.getClass(), absent -> new ConcurrentHashMap<>())
        .computeIfAbsent(method, absent -> made);
  }

  /**
   * An empty cache that carries a taken one through Spring's code to a {@link ResolvedOperation}.
   */
  private static final class Taken extends NoOpCache {
    final Resolved resolved;

    Taken(Resolved resolved) {
      super(resolved.cache().getName());
      this.resolved = resolved;
    }
  }

  /** One {@code @Cacheable} operation of one call, with its caches as Spring has resolved them. */
  private final class ResolvedOperation extends CacheOperationContext
      implements CachedCall.Expressions {
    private final CachedMethod.Read read;

    private final CachedMethod.OnBean onBean;
    private final List<Resolved> taken = new ArrayList<>(1);
    private @Nullable Explanation whyUnfit;

    ResolvedOperation(CachedMethod.Read read, CachedMethod.OnBean onBean, MethodInvocation call) {
      super(
          getCacheOperationMetadata(
              read.operation(), call.getMethod(), onBean.method().targetClass),
          CachedCall.argumentsOf(call),
          requireNonNull(call.getThis()));
      this.read = read;
      this.onBean = onBean;
      for (Cache cache : getCaches()) {
        if (cache instanceof Taken own) {
          taken.add(own.resolved);
          whyUnfit = whyUnfit == null ? own.resolved.whyUnfit() : whyUnfit;
        }
      }
    }

    boolean isTaken() {
      return !taken.isEmpty();
    }

    boolean conditionHolds() {
      return isConditionPassing(null);
    }

    CallSite site() {
      return siteOf(addresses(false));
    }

    private CallSite siteOf(List<Address> addresses) {
      Duration maxAge = caching.maxAges.shortestOf(read.operation().getCacheNames());
      for (Address address : addresses) {
        maxAge = MaxAges.shorter(maxAge, address.cache().state.maxAge);
      }
      return onBean.site(read, maxAge);
    }

    private List<Address> addresses(boolean behindDecorators) {
      List<Address> addresses = new ArrayList<>(taken.size());
      for (Resolved each : taken) {
        if (each.cache() instanceof NamedCache own) {
          addresses.add(new Address(own, null, null));
        } else if (behindDecorators) {
          addresses.addAll(NamedCache.behind(each.cache(), key()));
        }
      }
      return addresses;
    }

    Plan plan() {
      List<Address> addresses = addresses(true);
      CallSite site = siteOf(addresses);
      boolean isFixed = onBean.beanName != null;
      for (Resolved each : taken) {
        isFixed &= each.isFixed();
      }
      Plan plan = new Plan(site, addresses, isFixed ? null : prefix(addresses));

      // Register the site for lookups by hand, which know only one cache and no bean.
      if (isFixed || (onBean.beanName != null && addresses.size() == 1)) {
        CacheState.KeyForm form = new CacheState.KeyForm(read.isPlain(), !isFixed);
        for (Address address : addresses) {
          if (address.decorator() == null) {
            address.cache().state.readers.putIfAbsent(site, form);
          }
        }
      }
      CachedMethod method = onBean.method();
      if (isFixed && read.isPlain() && method.reads.size() == 1 && !method.hasPutOrEvict) {
        onBean.fixedPlan = plan;
      }
      return plan;
    }

    /** Joins the bean's and the caches' ids. Each has its length first, as names hold anything. */
    private String prefix(List<Address> addresses) {
      List<String> parts = new ArrayList<>();
      if (onBean.beanName == null) {
        parts.add(caching.identities.ofInstance(getTarget()));
      }
      addresses.forEach(address -> parts.add(address.cache().identity()));
      if (parts.size() == 1) {
        return parts.get(0);
      }
      StringBuilder prefix = new StringBuilder();
      parts.forEach(part -> prefix.append(part.length()).append(' ').append(part));
      return prefix.toString();
    }

    @Override
    public Object key() {
      Object key = getGeneratedKey() == null ? generateKey(null) : getGeneratedKey();
      if (key == null) {
        throw new IllegalArgumentException(
            "The key is null for "
                + getOperation()
                + ". If it names parameters, compile with -parameters.");
      }
      return key;
    }

    @Override
    public boolean allowsStoring(@Nullable Object value) {
      return canPutToCache(value);
    }

    @Override
    public boolean hasCustomKey() {
      return !getOperation().getKey().isEmpty()
          || !getOperation().getKeyGenerator().isEmpty()
          || getKeyGenerator().getClass() != SimpleKeyGenerator.class;
    }
  }
}
