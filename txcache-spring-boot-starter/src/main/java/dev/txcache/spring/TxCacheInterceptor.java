package dev.txcache.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.TxCacheDataSource;
import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ThreadState;
import java.lang.System.Logger.Level;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.SpringProxy;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.Cache;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheOperationInvoker;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.interceptor.SimpleKeyGenerator;
import org.springframework.cache.support.NoOpCache;
import org.springframework.transaction.interceptor.TransactionAttribute;
import org.springframework.transaction.interceptor.TransactionAttributeSource;
import org.springframework.util.ClassUtils;
import org.springframework.util.ObjectUtils;
import org.springframework.util.StringUtils;

/**
 * Takes the place of Spring's interceptor, and runs TxCache's {@code @Cacheable} methods in frames.
 *
 * <p>A cache manager would not do: it is not told when a method throws, or when {@code unless}
 * rejects its result. Spring still evaluates every expression and performs every other operation.
 */
final class TxCacheInterceptor extends CacheInterceptor {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  private final transient ListableBeanFactory beans;
  private final transient Set<String> claimedCaches;
  private final transient Map<Class<?>, Map<Method, CachedMethod>> methods =
      new ConcurrentHashMap<>();

  /** Null until the context has made its singletons, as Spring too caches nothing until then. */
  private transient volatile @Nullable Engine engine;

  TxCacheInterceptor(
      CacheInterceptor original, ListableBeanFactory beans, Set<String> claimedCaches) {
    this.beans = beans;
    this.claimedCaches = claimedCaches;
    configure(
        original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
    setCacheOperationSource(original.getCacheOperationSource());
    setBeanFactory(beans);
  }

  @Override
  public void afterSingletonsInstantiated() {
    super.afterSingletonsInstantiated();
    TxCacheDataSource source =
        DataSourceWrapper.find(beans.getBeanProvider(DataSource.class).getIfUnique());
    if (source == null) {
      LOG.log(Level.WARNING, "TxCache is not caching: mark the PostgreSQL data source as @Primary");
      return;
    }
    try {
      engine = source.unwrap(Engine.class);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
    if (ownsManager() || !claimedCaches.isEmpty()) {
      LOG.log(
          Level.INFO,
          "TxCache takes {0}",
          ownsManager() ? "all caches" : "the caches " + claimedCaches);
      engine.feed().start();
    } else {
      LOG.log(
          Level.WARNING,
          "TxCache takes no cache, because the application has a cache manager of its own."
              + " Name the caches that it should take in txcache.caches");
    }
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Engine current = engine;
    Object target = call.getThis();
    if (current == null || target == null) {
      return super.invoke(call);
    }
    CachedMethod method = describe(call.getMethod(), target);
    if (method.isCachedElsewhere) {
      ThreadState.current().spoil("calls a method that another cache manager keeps");
    }
    if (method.own.isEmpty() || method.puts) {
      return super.invoke(call);
    }
    if (!method.hasOthers) {
      return cache(current, method, call, target);
    }
    CacheOperationInvoker inner =
        () -> {
          try {
            return cache(current, method, call, target);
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

  private @Nullable Object cache(
      Engine current, CachedMethod method, MethodInvocation call, Object target) throws Throwable {
    String obstacle = SpringTransactions.obstacle(current, method);
    if (method.isAsynchronous) {
      obstacle = "does its work on another thread";
      method.callee.explain(obstacle);
      ThreadState.current().spoil(obstacle);
    }
    if (obstacle != null) {
      return current.bypass(obstacle, call::proceed);
    }
    if (method.isPlain) {
      return current.call(method.callee, call.getArguments(), () -> proceed(call));
    }
    for (CacheableOperation operation : method.own) {
      Expressions expressions = new Expressions(operation, method, call, target);
      if (expressions.conditionHolds()) {
        Object[] key = {method.own.indexOf(operation), expressions.key()};
        return current.call(method.callee, key, expressions);
      }
    }
    return call.proceed();
  }

  /** A call can be run again, and an invocation remembers how far down its advice it has been. */
  private static @Nullable Object proceed(MethodInvocation call) throws Throwable {
    return ((ProxyMethodInvocation) call).invocableClone().proceed();
  }

  /** Spring's part of an operation on TxCache's caches finds nothing and stores nothing. */
  @Override
  protected Collection<? extends Cache> getCaches(
      CacheOperationInvocationContext<CacheOperation> context, CacheResolver resolver) {
    Set<String> names = context.getOperation().getCacheNames();
    return isClaimed(names)
        ? names.stream().map(NoOpCache::new).toList()
        : super.getCaches(context, resolver);
  }

  private CachedMethod describe(Method method, Object target) {
    Class<?> type =
        target instanceof SpringProxy
            ? AopProxyUtils.ultimateTargetClass(target)
            : target.getClass();
    Map<Method, CachedMethod> ofType = methods.get(type);
    CachedMethod known = ofType == null ? null : ofType.get(method);
    if (known != null) {
      return known;
    }
    CachedMethod made = read(method, ClassUtils.getUserClass(type));
    return methods
        .computeIfAbsent(type, absent -> new ConcurrentHashMap<>())
        .computeIfAbsent(method, absent -> made);
  }

  private CachedMethod read(Method method, Class<?> type) {
    Collection<CacheOperation> operations =
        requireNonNull(getCacheOperationSource()).getCacheOperations(method, type);
    TransactionAttribute transaction =
        beans.getBeanProvider(TransactionAttributeSource.class).stream()
            .map(source -> source.getTransactionAttribute(method, type))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    return new CachedMethod(
        method,
        type,
        operations == null ? List.of() : operations,
        this::isOwn,
        getKeyGenerator().getClass() == SimpleKeyGenerator.class,
        transaction);
  }

  private boolean isOwn(CacheOperation operation) {
    boolean usesDefault =
        !StringUtils.hasText(operation.getCacheManager())
            && !StringUtils.hasText(operation.getCacheResolver());
    return isClaimed(operation.getCacheNames()) || (usesDefault && ownsManager());
  }

  private boolean isClaimed(Set<String> names) {
    return !names.isEmpty() && claimedCaches.containsAll(names);
  }

  private boolean ownsManager() {
    return getCacheResolver() instanceof AbstractCacheResolver resolver
        && resolver.getCacheManager() instanceof TxCacheManager;
  }

  /** One call's {@code condition}, {@code key} and {@code unless}, as Spring evaluates them. */
  private final class Expressions extends CacheOperationContext implements Body<Throwable> {
    private final MethodInvocation call;

    Expressions(
        CacheOperation operation, CachedMethod method, MethodInvocation call, Object target) {
      super(
          getCacheOperationMetadata(operation, call.getMethod(), method.targetClass),
          call.getArguments(),
          target);
      this.call = call;
    }

    boolean conditionHolds() {
      return isConditionPassing(null);
    }

    @Nullable Object key() {
      return generateKey(null);
    }

    @Override
    public @Nullable Object run() throws Throwable {
      return proceed(call);
    }

    @Override
    public boolean allowsStoring(@Nullable Object result) {
      return canPutToCache(ObjectUtils.unwrapOptional(result));
    }
  }
}
