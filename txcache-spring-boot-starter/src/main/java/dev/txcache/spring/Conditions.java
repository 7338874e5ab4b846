package dev.txcache.spring;

import static java.util.Objects.requireNonNull;

import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.context.annotation.Condition;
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

  /** The application has not asked Boot for a cache manager, by property or by starter. */
  static final class NoOtherProvider implements Condition {
    @Override
    public boolean matches(ConditionContext context, AnnotatedTypeMetadata metadata) {
      boolean configured =
          Binder.get(context.getEnvironment())
              .bind("spring.cache", Bindable.mapOf(String.class, Object.class))
              .isBound();
      return isCachingOff(context.getEnvironment()) || !(configured || hasRedis(context));
    }

    private static boolean hasRedis(ConditionContext context) {
      String factory = "org.springframework.data.redis.connection.RedisConnectionFactory";
      ClassLoader loader = context.getClassLoader();
      return ClassUtils.isPresent(factory, loader)
          && requireNonNull(context.getBeanFactory())
                  .getBeanNamesForType(ClassUtils.resolveClassName(factory, loader), true, false)
                  .length
              > 0;
    }
  }
}
