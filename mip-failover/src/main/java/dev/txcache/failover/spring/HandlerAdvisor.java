package dev.txcache.failover.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Instance;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.json.RawJson;
import dev.txcache.failover.internal.web.Exchange;
import dev.txcache.failover.internal.web.Handler;
import java.lang.reflect.Method;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicBoolean;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.core.MethodClassKey;
import org.springframework.core.annotation.AnnotationUtils;

/**
 * Runs an {@link ExactlyOnce} handler that Spring MVC calls. Its order puts it inside Spring
 * Security's checks before a call, so that those guard a replay, and outside those of the returned
 * value, so that only what they let through is stored.
 */
final class HandlerAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private static final int ORDER = 425;

  private final transient ExactlyOnceAdvisor beanAdvisor;
  private final transient Map<MethodClassKey, Optional<Handler>> handlers =
      new ConcurrentHashMap<>();

  HandlerAdvisor(ExactlyOnceAdvisor beanAdvisor) {
    this.beanAdvisor = beanAdvisor;
    setOrder(ORDER);
    setAdvice((MethodInterceptor) this::invoke);
  }

  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    ExactlyOnceMethod annotated =
        AnnotationUtils.isCandidateClass(targetClass, ExactlyOnce.class)
            ? beanAdvisor.methodFor(method, targetClass)
            : null;
    return annotated != null && annotated.handler() != null;
  }

  @Nullable Handler handlerOf(Method method, Class<?> targetClass) {
    return handlers
        .computeIfAbsent(
            new MethodClassKey(method, targetClass),
            key ->
                Optional.ofNullable(beanAdvisor.methodFor(method, targetClass))
                    .map(ExactlyOnceMethod::handler))
        .orElse(null);
  }

  private @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    ProxyMethodInvocation call = (ProxyMethodInvocation) invocation;
    ExactlyOnceMethod method = beanAdvisor.methodOf(call);
    Exchange exchange = Exchange.current();
    if (exchange == null || !exchange.handler().equals(method.handler())) {
      return call.proceed();
    }
    Request request =
        method.atItsSites(
            exchange.toRequest(beanAdvisor.describe(call, method), () -> method.idOf(call)));
    if (!exchange.handler().writesBody()) {
      call.setUserAttribute(ExactlyOnceAdvisor.REQUEST, request);
      return call.proceed();
    }
    call.setUserAttribute(ExactlyOnceAdvisor.IS_RUNNING, true);
    AtomicBoolean hasCommitted = new AtomicBoolean();
    Object stored;
    try {
      stored =
          beanAdvisor.run(
              method,
              request,
              RawJson.class,
              (instance, transaction) -> {
                instance.onEnd(ending -> hasCommitted.set(ending == Instance.Ending.COMMITTED));
                Object value =
                    call.invocableClone(exchange.beginRun(call.getArguments())).proceed();
                // The reply must show what the flush has generated, such as versions.
                transaction.beforeCommit();
                return exchange.render(value);
              });
    } catch (Throwable e) {
      exchange.onFailure();
      throw e;
    }
    return exchange.onResult(
        (RawJson) requireNonNull(stored), !hasCommitted.get(), method.resultType());
  }
}
