package dev.txcache.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Reason;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.aop.support.DefaultPointcutAdvisor;
import org.springframework.http.client.ClientHttpRequestInitializer;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;

/**
 * Makes the blocking HTTP clients, their builders and HTTP interfaces report their requests. It
 * adds no interceptor to a client, which would then buffer each body.
 */
final class HttpClients {
  private static final Set<String> TEMPLATE_BUILDERS =
      Set.of(
          "org.springframework.boot.web.client.RestTemplateBuilder",
          "org.springframework.boot.restclient.RestTemplateBuilder");

  /** This class holds the advice behind every HTTP interface, whichever client that uses. */
  private static final String INTERFACE_FACTORY =
      "org.springframework.web.service.invoker.HttpServiceProxyFactory";

  private static final ClientHttpRequestInitializer REPORT = request -> report();

  private static final MethodInterceptor REPORT_CALL =
      call -> {
        if (!ReflectionUtils.isObjectMethod(call.getMethod())) {
          report();
        }
        return call.proceed();
      };

  private HttpClients() {}

  static void report() {
    ThreadState.current().requireMaxAge(Reason.HTTP);
  }

  /** Returns whether an object is Spring's own implementation of a type, and so is no mock. */
  static boolean isSpringImplementation(Object candidate, Class<?> type) {
    return type.isInstance(candidate)
        && candidate.getClass().getName().startsWith(type.getPackageName() + ".Default");
  }

  /** Returns whether an object is a blocking client, or a builder of one. */
  static boolean isClientOrBuilder(Object candidate) {
    return (candidate instanceof RestTemplate && !isMockOrProxy(candidate))
        || isSpringImplementation(candidate, RestClient.class)
        || isSpringImplementation(candidate, RestClient.Builder.class)
        || TEMPLATE_BUILDERS.contains(candidate.getClass().getName());
  }

  /** A mock would count our call, and a scoped or lazy proxy would make its target for it. */
  private static boolean isMockOrProxy(Object template) {
    return template instanceof Advised || template.getClass().getName().contains("$MockitoMock$");
  }

  static Object watch(Object client) {
    if (client instanceof RestTemplate template) {
      if (!template.getClientHttpRequestInitializers().contains(REPORT)) {
        template.getClientHttpRequestInitializers().add(REPORT);
      }
      return template;
    } else if (client instanceof RestClient.Builder builder) {
      return builder.requestInitializer(REPORT);
    } else if (client instanceof RestClient rest) {
      return rest.mutate().requestInitializer(REPORT).build();
    }
    return withCustomizer(client);
  }

  /** The builder and its customizers have another package in Boot 4, so this goes by name. */
  private static Object withCustomizer(Object builder) {
    Class<?> type = builder.getClass();
    MethodInterceptor customize =
        call ->
            ReflectionUtils.isToStringMethod(call.getMethod())
                ? "TxCache"
                : watch(requireNonNull(call.getArguments()[0]));
    Class<?> customizer =
        ClassUtils.resolveClassName(
            type.getPackageName() + ".RestTemplateCustomizer", type.getClassLoader());
    Method add = ClassUtils.getMethod(type, "additionalCustomizers", Collection.class);
    return requireNonNull(
        ReflectionUtils.invokeMethod(
            add, builder, List.of(ProxyFactory.getProxy(customizer, customize))));
  }

  static void watchIfInterface(Object candidate) {
    if (Proxy.isProxyClass(candidate.getClass()) && candidate instanceof Advised proxy) {
      Advisor[] advisors = proxy.getAdvisors();
      // Once TxCache's advice is added, Spring's is no longer first, so this happens only once.
      if (advisors.length > 0
          && advisors[0] instanceof DefaultPointcutAdvisor first
          && first.getAdvice().getClass().getName().startsWith(INTERFACE_FACTORY)) {
        proxy.addAdvice(0, REPORT_CALL);
      }
    }
  }
}
