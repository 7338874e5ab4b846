package dev.txcache.spring.internal.web;

import org.springframework.core.Ordered;
import org.springframework.web.server.ServerWebExchange;
import org.springframework.web.server.WebFilter;
import org.springframework.web.server.WebFilterChain;
import reactor.core.publisher.Mono;

/**
 * Records the start of each WebFlux request. Its work runs later, on any thread, and a read outside
 * a request sees every commit from before the latest request that may write.
 */
public final class ReactiveRequestFilter implements WebFilter, Ordered {
  @Override
  public int getOrder() {
    return Ordered.HIGHEST_PRECEDENCE + 5;
  }

  @Override
  public Mono<Void> filter(ServerWebExchange exchange, WebFilterChain chain) {
    Requests.<RuntimeException>run(exchange.getRequest().getMethod().name(), () -> null);
    return chain.filter(exchange);
  }
}
