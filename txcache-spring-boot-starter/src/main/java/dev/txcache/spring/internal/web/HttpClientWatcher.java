package dev.txcache.spring.internal.web;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import org.aopalliance.intercept.MethodInterceptor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.http.client.ClientHttpRequestInitializer;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.web.client.RestClient;
import org.springframework.web.client.RestTemplate;

/**
 * Has each blocking HTTP client that is a bean, or is made by a builder that is one, report its
 * requests to the running frames. It adds no interceptor, which would make a client buffer bodies.
 */
public final class HttpClientWatcher implements BeanPostProcessor {
  private static final Set<String> TEMPLATE_BUILDERS =
      Set.of(
          "org.springframework.boot.web.client.RestTemplateBuilder",
          "org.springframework.boot.restclient.RestTemplateBuilder");

  /** The advice that answers an HTTP interface, whichever client lies behind it. */
  private static final String HTTP_INTERFACE_ADVICE =
      "org.springframework.web.service.invoker.HttpServiceProxyFactory";

  private static final ClientHttpRequestInitializer REPORT = request -> report();

  private static final MethodInterceptor REPORT_CALL =
      call -> {
        if (!ReflectionUtils.isObjectMethod(call.getMethod())) {
          report();
        }
        return call.proceed();
      };

  static void report() {
    ThreadState.current()
        .vary("calls another service over HTTP. Give its cache a txcache.max-age.<cache>");
  }

  /** Returns whether a bean is Spring's own implementation of a type, and so is no mock. */
  static boolean isSprings(Object bean, Class<?> type) {
    return type.isInstance(bean)
        && bean.getClass().getName().startsWith(type.getPackageName() + ".Default");
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (bean instanceof RestTemplate template) {
      watch(template);
    } else if (isSprings(bean, RestClient.Builder.class)) {
      ((RestClient.Builder) bean).requestInitializer(REPORT);
    } else if (isSprings(bean, RestClient.class)) {
      return ((RestClient) bean).mutate().requestInitializer(REPORT).build();
    } else if (TEMPLATE_BUILDERS.contains(bean.getClass().getName())) {
      return withCustomizer(bean);
    } else if (bean instanceof Advised proxy && isHttpInterface(proxy)) {
      proxy.addAdvice(0, REPORT_CALL);
    }
    return bean;
  }

  private static void watch(RestTemplate template) {
    List<ClientHttpRequestInitializer> initializers = template.getClientHttpRequestInitializers();
    if (!initializers.contains(REPORT)) {
      initializers.add(REPORT);
    }
  }

  /** The builder and its customizers have another package in Boot 4, so this goes by name. */
  private static Object withCustomizer(Object builder) {
    Class<?> type = builder.getClass();
    MethodInterceptor customize =
        call -> {
          if (ReflectionUtils.isToStringMethod(call.getMethod())) {
            return "TxCache";
          }
          watch((RestTemplate) requireNonNull(call.getArguments()[0]));
          return null;
        };
    Class<?> customizer =
        ClassUtils.resolveClassName(
            type.getPackageName() + ".RestTemplateCustomizer", type.getClassLoader());
    Method add = ClassUtils.getMethod(type, "additionalCustomizers", Collection.class);
    return requireNonNull(
        ReflectionUtils.invokeMethod(
            add, builder, List.of(ProxyFactory.getProxy(customizer, customize))));
  }

  private static boolean isHttpInterface(Advised proxy) {
    return !proxy.isFrozen()
        && Arrays.stream(proxy.getAdvisors())
            .anyMatch(
                advisor ->
                    advisor.getAdvice().getClass().getName().startsWith(HTTP_INTERFACE_ADVICE));
  }
}
