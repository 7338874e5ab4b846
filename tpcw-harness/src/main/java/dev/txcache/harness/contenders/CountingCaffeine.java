package dev.txcache.harness.contenders;

import com.github.benmanes.caffeine.cache.Caffeine;
import org.springframework.context.annotation.Bean;

/** Makes Caffeine count its hits. That costs it time, so it is left out where a hit is timed. */
public class CountingCaffeine {
  @Bean
  Caffeine<Object, Object> caffeine() {
    return Caffeine.newBuilder().recordStats();
  }
}
