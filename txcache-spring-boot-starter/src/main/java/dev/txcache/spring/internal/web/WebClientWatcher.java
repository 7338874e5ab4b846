package dev.txcache.spring.internal.web;

import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.WebClient;

/**
 * Does for {@link WebClient} what {@link HttpClientWatcher} does for the blocking clients. A
 * request is reported both as it is put together and as it is sent, since either may happen on
 * another thread.
 */
public final class WebClientWatcher implements BeanPostProcessor {
  private static final ExchangeFilterFunction REPORT =
      (request, next) -> {
        HttpClientWatcher.report();
        return next.exchange(request);
      };

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (HttpClientWatcher.isSprings(bean, WebClient.Builder.class)) {
      return watch((WebClient.Builder) bean);
    }
    return HttpClientWatcher.isSprings(bean, WebClient.class)
        ? watch(((WebClient) bean).mutate()).build()
        : bean;
  }

  private static WebClient.Builder watch(WebClient.Builder builder) {
    return builder
        .defaultRequest(request -> HttpClientWatcher.report())
        .filters(filters -> filters.add(0, REPORT));
  }
}
