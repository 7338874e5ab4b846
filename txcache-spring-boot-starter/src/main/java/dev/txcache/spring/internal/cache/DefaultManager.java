package dev.txcache.spring.internal.cache;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.boot.context.properties.bind.Bindable;
import org.springframework.boot.context.properties.bind.Binder;
import org.springframework.cache.CacheManager;
import org.springframework.cache.support.NoOpCache;
import org.springframework.core.env.Environment;
import org.springframework.util.ClassUtils;

/**
 * Recognizes the cache manager of an application that has chosen no provider: Boot's map, or the
 * Caffeine that TxCache itself puts on the class path, with nothing that configures it.
 */
public final class DefaultManager {
  private static final String NAME = "cacheManager";
  private static final String MAKERS =
      "org\\.springframework\\.boot\\..*\\.(Simple|Caffeine)CacheConfiguration"
          + "|dev\\.txcache\\.spring\\.TxCacheAutoConfiguration";
  private static final List<String> CONFIGURING_BEANS =
      List.of(
          "com.github.benmanes.caffeine.cache.Caffeine",
          "com.github.benmanes.caffeine.cache.CaffeineSpec",
          "com.github.benmanes.caffeine.cache.CacheLoader",
          "org.springframework.boot.autoconfigure.cache.CacheManagerCustomizer",
          "org.springframework.boot.cache.autoconfigure.CacheManagerCustomizer");

  private DefaultManager() {}

  /** Returns the default manager's bean name, or null if the application has chosen a provider. */
  public static @Nullable String in(
      ConfigurableListableBeanFactory beans, Environment environment) {
    if (!beans.containsBeanDefinition(NAME)) {
      return null;
    }
    String maker = String.valueOf(beans.getBeanDefinition(NAME).getFactoryBeanName());
    boolean isConfigured =
        maker.startsWith("org.")
            && (properties(environment).keySet().stream()
                    .anyMatch(name -> !name.matches("(?i)cache[-_]?names"))
                || CONFIGURING_BEANS.stream().anyMatch(type -> has(beans, type)));
    return maker.matches(MAKERS) && !isConfigured ? NAME : null;
  }

  /** Returns a proxy of the manager whose caches keep nothing. */
  public static Object keepingNothing(CacheManager manager) {
    return CacheProxies.ofManager(manager, (name, cache) -> new NoOpCache(name));
  }

  static Map<String, Object> properties(Environment environment) {
    return Binder.get(environment)
        .bind("spring.cache", Bindable.mapOf(String.class, Object.class))
        .orElse(Map.of());
  }

  private static boolean has(ConfigurableListableBeanFactory beans, String type) {
    ClassLoader loader = beans.getBeanClassLoader();
    return ClassUtils.isPresent(type, loader)
        && beans.getBeanNamesForType(ClassUtils.resolveClassName(type, loader), true, false).length
            > 0;
  }
}
