package dev.txcache.failover.manual;

import dev.txcache.failover.spring.KeyOwnerResolver;
import org.springframework.context.annotation.Bean;

/** An example of docs/http.md, which {@code CallersTest} runs. */
public class Realms {
  @Bean
  KeyOwnerResolver owners() {
    return request ->
        request.getUserPrincipal() == null
            ? null
            : request.getHeader("X-Realm") + "/" + request.getUserPrincipal().getName();
  }
}
