package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import dev.txcache.Staleness;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.settings.Durations;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.core.MethodClassKey;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotatedElementUtils;

/** Applies {@link Staleness}, outside the advice that begins a transaction or a cached call. */
public final class StalenessAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private final transient Map<MethodClassKey, Long> stated = new ConcurrentHashMap<>();

  public StalenessAdvisor() {
    setOrder(Ordered.HIGHEST_PRECEDENCE + 10);
    setAdvice((MethodInterceptor) this::invoke);
  }

  /** Also checks the other methods' durations, because Spring stops at a class's first match. */
  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    if (stalenessNanos(method, targetClass) == ThreadState.UNSTATED) {
      return false;
    }
    for (Method other : targetClass.getMethods()) {
      stalenessNanos(other, targetClass);
    }
    return true;
  }

  private @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Method method = call.getMethod();
    Class<?> targetClass = AopUtils.getTargetClass(requireNonNull(call.getThis()));
    long nanos =
        stated.computeIfAbsent(
            new MethodClassKey(method, targetClass), key -> stalenessNanos(method, targetClass));
    return ThreadState.current().withFreshness(nanos, null, call::proceed);
  }

  private static long stalenessNanos(Method method, Class<?> targetClass) {
    if (method.getDeclaringClass() == Object.class) {
      return ThreadState.UNSTATED;
    }
    Staleness staleness =
        AnnotatedElementUtils.findMergedAnnotation(
            AopUtils.getMostSpecificMethod(method, targetClass), Staleness.class);
    if (staleness == null) {
      staleness = AnnotatedElementUtils.findMergedAnnotation(targetClass, Staleness.class);
    }
    return staleness == null
        ? ThreadState.UNSTATED
        : Durations.staleness(staleness.value(), CachedMethod.name(method, targetClass)).toNanos();
  }
}
