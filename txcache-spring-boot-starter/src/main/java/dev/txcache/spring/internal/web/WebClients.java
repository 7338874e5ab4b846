package dev.txcache.spring.internal.web;

import org.springframework.web.reactive.function.client.ExchangeFilterFunction;
import org.springframework.web.reactive.function.client.WebClient;

/**
 * Makes a {@link WebClient} or its builder report each request twice: when it is built and when it
 * is sent, since either may happen on another thread.
 */
final class WebClients {
  private static final ExchangeFilterFunction REPORT =
      (request, next) -> {
        HttpClients.report();
        return next.exchange(request);
      };

  private WebClients() {}

  static boolean isClientOrBuilder(Object candidate) {
    return HttpClients.isSpringImplementation(candidate, WebClient.class)
        || HttpClients.isSpringImplementation(candidate, WebClient.Builder.class);
  }

  static Object watch(Object client) {
    return client instanceof WebClient.Builder builder
        ? watchBuilder(builder)
        : watchBuilder(((WebClient) client).mutate()).build();
  }

  private static WebClient.Builder watchBuilder(WebClient.Builder builder) {
    return builder
        .defaultRequest(request -> HttpClients.report())
        .filters(filters -> filters.add(0, REPORT));
  }
}
