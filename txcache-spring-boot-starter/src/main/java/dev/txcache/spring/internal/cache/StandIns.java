package dev.txcache.spring.internal.cache;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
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
 * Proxies that lead the application's own cache managers and caches to TxCache's. They keep their
 * classes, for code that injects or casts to those.
 */
final class StandIns {
  private static final Set<String> EVICTIONS =
      Set.of("evict", "evictIfPresent", "clear", "invalidate");

  private StandIns() {}

  /** Returns the manager, with what it finds for each name passed through a function. */
  static Object ofManager(CacheManager manager, BiFunction<String, Cache, Cache> replacement) {
    // A final method would run on the proxy's own, empty, fields.
    boolean hasFinalMethod =
        Arrays.stream(manager.getClass().getMethods())
            .anyMatch(
                method ->
                    Modifier.isFinal(method.getModifiers())
                        && method.getDeclaringClass() != Object.class);
    return proxy(manager, !hasFinalMethod, new ReplaceCaches(replacement));
  }

  /**
   * Returns a cache whose operations go to TxCache's.
   *
   * @param onlyEvictions whether it keeps its entries, and passes on only its evictions
   */
  static Cache ofCache(Cache theirs, NamedCache own, boolean onlyEvictions) {
    boolean keepsClass = ProviderCaches.isStock(theirs);
    Object proxy = proxy(theirs, keepsClass, new Redirect(own, onlyEvictions));
    if (keepsClass) {
      // For its final methods, which return its name and its native cache.
      ReflectionUtils.doWithFields(
          theirs.getClass(),
          field -> {
            ReflectionUtils.makeAccessible(field);
            field.set(proxy, field.get(theirs));
          },
          field -> !Modifier.isStatic(field.getModifiers()));
    }
    return (Cache) proxy;
  }

  /** Returns the manager behind a stand-in, and any other as it is. */
  static CacheManager behind(CacheManager manager) {
    return adviceOf(manager) instanceof ReplaceCaches
            && AopProxyUtils.getSingletonTarget(manager) instanceof CacheManager target
        ? target
        : manager;
  }

  /** Returns the cache that holds a stand-in's entries, and any other as it is. */
  static Cache behind(Cache cache) {
    if (adviceOf(cache) instanceof Redirect redirect) {
      return redirect.onlyEvictions
              && AopProxyUtils.getSingletonTarget(cache) instanceof Cache theirs
          ? theirs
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
    factory.addAdvice(advice);
    return factory.getProxy(ClassUtils.getDefaultClassLoader());
  }

  private record ReplaceCaches(BiFunction<String, Cache, Cache> replacement)
      implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
      Object found = call.proceed();
      return found instanceof Cache cache
              && call.getMethod().getName().equals("getCache")
              && call.getArguments().length == 1
              && call.getArguments()[0] instanceof String name
          ? replacement.apply(name, cache)
          : found;
    }
  }

  private record Redirect(NamedCache own, boolean onlyEvictions) implements MethodInterceptor {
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
