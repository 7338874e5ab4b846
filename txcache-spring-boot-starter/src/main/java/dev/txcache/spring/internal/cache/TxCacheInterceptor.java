package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ThreadState;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.Cache;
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

/**
 * Takes the place of Spring's interceptor, and runs TxCache's {@code @Cacheable} methods in frames.
 *
 * <p>A cache manager would not do: it is not told when a method throws, or when {@code unless}
 * rejects its result. Spring still evaluates every expression and performs every other operation.
 */
public final class TxCacheInterceptor extends CacheInterceptor {
  private final transient ListableBeanFactory beans;
  private final transient Ownership ownership;

  /**
   * By the target's own class, which differs between repositories where their ultimate one does
   * not.
   */
  private final transient Map<Class<?>, Map<Method, CachedMethod>> methods =
      new ConcurrentHashMap<>();

  private transient volatile @Nullable Calls calls;
  private transient volatile @Nullable TxCacheManager manager;

  public TxCacheInterceptor(
      CacheInterceptor original, ListableBeanFactory beans, Set<String> claimedCaches) {
    this.beans = beans;
    this.ownership = new Ownership(beans, this, claimedCaches);
    configure(
        original::getErrorHandler, original::getKeyGenerator, original::getCacheResolver, null);
    setCacheOperationSource(original.getCacheOperationSource());
    setBeanFactory(beans);
  }

  public Ownership ownership() {
    return ownership;
  }

  @Override
  public void afterSingletonsInstantiated() {
    Calls found = beans.getBean(Calls.class);
    manager =
        beans.getBeanProvider(TxCacheManager.class).getIfAvailable(() -> new TxCacheManager(found));
    super.afterSingletonsInstantiated();
    Engine primary = found.start();
    ownership.announce(found.cachesWithMaxAge());
    if (ownership.ownsAny()) {
      primary.start();
    }
    calls = found;
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Calls current = calls;
    Object target = call.getThis();
    if (current == null || target == null) {
      return super.invoke(call);
    }
    CachedMethod method = describe(call.getMethod(), target);
    if (method.isCachedElsewhere) {
      ThreadState.current().vary("calls a method that another cache manager keeps");
    }
    if (method.own.isEmpty() || method.puts) {
      method.own.forEach(own -> own.site().runsWithoutFrame());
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
      Calls current, CachedMethod method, MethodInvocation call, Object target) throws Throwable {
    for (int i = 0; i < method.own.size(); i++) {
      CachedMethod.Own own = method.own.get(i);
      if (method.isAsynchronous) {
        return current.refuse(own.site(), "returns a future or a publisher", call::proceed);
      }
      if (own.isPlain()) {
        return current.call(own.site(), call.getArguments(), new Plain(call));
      }
      Expressions expressions = new Expressions(own.operation(), method, call, target);
      if (expressions.conditionHolds()) {
        return current.call(own.site(), new Object[] {expressions.springKey()}, expressions);
      }
      own.site().runsWithoutFrame();
    }
    return call.proceed();
  }

  /** A call can be run again, and an invocation remembers how far down its advice it has been. */
  private static @Nullable Object proceed(MethodInvocation call) throws Throwable {
    return ((ProxyMethodInvocation) call).invocableClone().proceed();
  }

  /** On TxCache's caches, Spring's part of an operation can evict, but neither finds nor stores. */
  @Override
  protected Collection<? extends Cache> getCaches(
      CacheOperationInvocationContext<CacheOperation> context, CacheResolver resolver) {
    CacheOperation operation = context.getOperation();
    boolean reads = operation instanceof CacheableOperation;
    List<Cache> caches = new ArrayList<>();
    for (String name : operation.getCacheNames()) {
      if (ownership.isClaimed(name)) {
        caches.add(requireNonNull(manager).named(name));
      }
    }
    if (caches.isEmpty() || (!reads && caches.size() < operation.getCacheNames().size())) {
      caches.addAll(super.getCaches(context, resolver));
    }
    caches.replaceAll(
        cache ->
            cache instanceof NamedCache own
                ? reads ? new NoOpCache(own.getName()) : own.forOperations()
                : cache);
    return caches;
  }

  private CachedMethod describe(Method method, Object target) {
    Map<Method, CachedMethod> ofType = methods.get(target.getClass());
    CachedMethod known = ofType == null ? null : ofType.get(method);
    if (known != null) {
      return known;
    }
    CachedMethod made = read(method, AopProxyUtils.ultimateTargetClass(target), target.getClass());
    CachedMethod kept =
        methods
            .computeIfAbsent(target.getClass(), absent -> new ConcurrentHashMap<>())
            .computeIfAbsent(method, absent -> made);
    for (CachedMethod.Own own : kept.own) {
      own.site()
          .caches
          .forEach(name -> requireNonNull(manager).named(name).add(own.site(), own.isPlain()));
    }
    return kept;
  }

  private CachedMethod read(Method method, Class<?> type, Class<?> ownClass) {
    Collection<CacheOperation> operations =
        Objects.requireNonNullElse(
            requireNonNull(getCacheOperationSource()).getCacheOperations(method, type), List.of());
    TransactionAttribute transaction =
        beans.getBeanProvider(TransactionAttributeSource.class).stream()
            .map(source -> source.getTransactionAttribute(method, type))
            .filter(Objects::nonNull)
            .findFirst()
            .orElse(null);
    boolean hasSimpleKeys =
        getKeyGenerator().getClass() == SimpleKeyGenerator.class && !method.isVarArgs();
    List<CachedMethod.Own> own = new ArrayList<>();
    for (CacheOperation each : operations) {
      if (each instanceof CacheableOperation operation && ownership.isOwn(operation)) {
        Set<String> caches = operation.getCacheNames();
        Site site =
            new Site(
                CachedMethod.name(method, type),
                requireNonNull(calls)
                    .origin(
                        ClassUtils.getUserClass(ownClass),
                        type.getName() + " " + method + " " + operation),
                caches,
                requireNonNull(calls).maxAge(caches),
                transaction);
        own.add(
            new CachedMethod.Own(
                operation, site, hasSimpleKeys && CachedMethod.hasNoExpression(operation)));
      }
    }
    return new CachedMethod(method, type, operations, own);
  }

  private record Plain(MethodInvocation call) implements Calls.Invocation {
    @Override
    public Object springKey() {
      return SimpleKeyGenerator.generateKey(call.getArguments());
    }

    @Override
    public @Nullable Object run() throws Throwable {
      return proceed(call);
    }
  }

  /** One call's {@code condition}, {@code key} and {@code unless}, as Spring evaluates them. */
  private final class Expressions extends CacheOperationContext implements Calls.Invocation {
    private final MethodInvocation call;

    Expressions(
        CacheOperation operation, CachedMethod method, MethodInvocation call, Object target) {
      super(
          getCacheOperationMetadata(operation, call.getMethod(), method.targetClass),
          call.getArguments(),
          target);
      this.call = call;
    }

    @Override
    public @Nullable Object[] argumentsOutsideKey() {
      return getOperation().getKey().isEmpty()
              && getKeyGenerator().getClass() == SimpleKeyGenerator.class
              && getOperation().getKeyGenerator().isEmpty()
          ? new Object[0]
          : getArgs();
    }

    boolean conditionHolds() {
      return isConditionPassing(null);
    }

    @Override
    public Object springKey() {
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
    public @Nullable Object run() throws Throwable {
      return proceed(call);
    }

    @Override
    public boolean allowsStoring(@Nullable Object result) {
      return canPutToCache(ObjectUtils.unwrapOptional(result));
    }
  }
}
