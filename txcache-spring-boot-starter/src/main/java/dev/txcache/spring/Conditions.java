package dev.txcache.spring;

import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;

/** When the starter's beans apply. */
final class Conditions {
  private Conditions() {}

  private static boolean isCachingOff(Environment environment) {
    return Binder.get(environment)
        .bind("spring.cache.type", String.class)
        .orElse("")
        .equalsIgnoreCase("none");
  }

  static final class Enabled implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      Environment environment = context.getEnvironment();
      return !isCachingOff(environment) && TxCacheProperties.of(environment).enabled();
    }
  }

  static final class CarriesTokens implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return TxCacheProperties.of(context.getEnvironment()).tokenFilter().enabled();
    }
  }

  static final class Disabled implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      return !new Enabled().matches(context, metadata);
    }
  }
}
