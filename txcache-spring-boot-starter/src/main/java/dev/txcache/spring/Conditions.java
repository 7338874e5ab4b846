package dev.txcache.spring;

import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.ConditionContext;
import org.springframework.core.env.Environment;
import org.springframework.core.type.AnnotatedTypeMetadata;
import org.springframework.util.ClassUtils;

/** When the starter's beans apply. */
final class Conditions {
  private Conditions() {}

  private static boolean isCachingOff(Environment environment) {
    return Binder.get(environment)
        .bind("spring.cache.type", String.class)
        .orElse("")
        .equalsIgnoreCase("none");
  }

  static final class Enabled implements org.springframework.context.annotation.Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      Environment environment = context.getEnvironment();
      return !isCachingOff(environment) && TxCacheProperties.of(environment).enabled();
    }
  }

  /** The application has not asked Boot for a cache manager, by property or by starter. */
  static final class NoOtherProvider implements org.springframework.context.annotation.Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      boolean configured =
          Binder.get(context.getEnvironment())
              .bind("spring.cache", Bindable.mapOf(String.class, Object.class))
              .isBound();
      boolean hasRedis =
          ClassUtils.isPresent(
              "org.springframework.data.redis.cache.RedisCacheManager", context.getClassLoader());
      return isCachingOff(context.getEnvironment()) || !(configured || hasRedis);
    }
  }
}
