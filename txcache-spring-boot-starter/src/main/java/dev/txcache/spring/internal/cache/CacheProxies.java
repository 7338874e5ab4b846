package dev.txcache.spring.internal.cache;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.List;
import java.util.Set;
import java.util.function.BiFunction;
import org.aopalliance.aop.Advice;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.AopUtils;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Creates the proxies that lead from the application's cache managers and caches to TxCache's. A
 * proxy keeps its target's class where it can, for code that injects or casts to that class.
 */
final class CacheProxies {
  private static final Set<String> EVICTIONS =
      Set.of("evict", "evictIfPresent", "clear", "invalidate");

  private CacheProxies() {}

  /** Returns a proxy of the manager that passes each result of getCache through a function. */
  static Object ofManager(CacheManager manager, BiFunction<String, Cache, Cache> replacement) {
    Method getCache =
        ClassUtils.getMethod(ClassUtils.getUserClass(manager), "getCache", String.class);
    return proxy(
        manager,
        !Modifier.isFinal(getCache.getModifiers()),
        new ReplaceCaches(manager, replacement));
  }

  /**
   * Returns a proxy of the original whose operations go to TxCache's cache.
   *
   * @param onlyEvictions whether the original keeps its entries, and evictions go to both
   */
  static Cache ofCache(Cache original, NamedCache own, boolean onlyEvictions) {
    return (Cache)
        proxy(
            original, ProviderCaches.isStock(original), new RedirectOperations(own, onlyEvictions));
  }

  /** Returns the manager behind one of these proxies, or else the argument. */
  static CacheManager behind(CacheManager manager) {
    return adviceOf(manager) instanceof ReplaceCaches
            && AopProxyUtils.getSingletonTarget(manager) instanceof CacheManager target
        ? target
        : manager;
  }

  /** Returns the cache that holds the entries of one of these proxies, or else the argument. */
  static Cache behind(Cache cache) {
    if (adviceOf(cache) instanceof RedirectOperations redirect) {
      return redirect.onlyEvictions
              && AopProxyUtils.getSingletonTarget(cache) instanceof Cache original
          ? original
          : redirect.own;
    }
    return cache;
  }

  private static @Nullable Advice adviceOf(Object object) {
    Advisor[] advisors = object instanceof Advised proxy ? proxy.getAdvisors() : new Advisor[0];
    return advisors.length == 1 ? advisors[0].getAdvice() : null;
  }

  private static Object proxy(Object target, boolean keepsClass, MethodInterceptor advice) {
    ProxyFactory factory = new ProxyFactory(target);
    factory.setProxyTargetClass(keepsClass && !Modifier.isFinal(target.getClass().getModifiers()));
    // Otherwise Spring warns of each final method, though those work on the fields copied below.
    factory.setOptimize(factory.isProxyTargetClass());
    factory.addAdvice(advice);
    Object proxy = factory.getProxy(ClassUtils.getDefaultClassLoader());
    if (AopUtils.isCglibProxy(proxy)) {
      // Final methods, such as a cache's getName, run on the proxy's own fields.
      ReflectionUtils.doWithFields(
          ClassUtils.getUserClass(target),
          field -> field.set(proxy, field.get(target)),
          field -> !Modifier.isStatic(field.getModifiers()) && field.trySetAccessible());
    }
    return proxy;
  }

  private record ReplaceCaches(CacheManager manager, BiFunction<String, Cache, Cache> replacement)
      implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
      // These methods clear the manager's own caches without going through the proxy.
      String method = call.getMethod().getName();
      if (method.equals("resetCaches") || method.equals("removeCache")) {
        for (String name : List.copyOf(manager.getCacheNames())) {
          if (call.getArguments().length == 0 || name.equals(call.getArguments()[0])) {
            invalidateReplacementOf(name);
          }
        }
      }
      Object found = call.proceed();
      return found instanceof Cache cache
              && method.equals("getCache")
              && call.getArguments().length == 1
              && call.getArguments()[0] instanceof String name
          ? replacement.apply(name, cache)
          : found;
    }

    private void invalidateReplacementOf(String name) {
      Cache original = manager.getCache(name);
      Cache replaced = original == null ? null : replacement.apply(name, original);
      if (replaced != null && replaced != original) {
        replaced.invalidate();
      }
    }
  }

  private record RedirectOperations(NamedCache own, boolean onlyEvictions)
      implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
      String name = call.getMethod().getName();
      Method standard =
          ReflectionUtils.findMethod(Cache.class, name, call.getMethod().getParameterTypes());
      if (standard == null) {
        // Redis can clear by a pattern, which TxCache cannot match.
        if (EVICTIONS.contains(name)) {
          own.clear();
        }
        return call.proceed();
      }
      if (onlyEvictions && !EVICTIONS.contains(name)) {
        return call.proceed();
      }
      Object result = AopUtils.invokeJoinpointUsingReflection(own, standard, call.getArguments());
      return onlyEvictions ? call.proceed() : result;
    }
  }
}
