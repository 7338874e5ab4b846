package dev.txcache.spring;

import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.support.NoOpCacheManager;
import org.springframework.context.ApplicationContextInitializer;
import org.springframework.context.ConfigurableApplicationContext;

/**
 * Gives a context that has {@code @EnableCaching} and no cache manager one that caches nothing. A
 * test slice is such a context, since it leaves out TxCache's auto-configuration.
 */
final class FallbackCacheManager
    implements ApplicationContextInitializer<ConfigurableApplicationContext> {
  @Override
  public void initialize(ConfigurableApplicationContext context) {
    context.addBeanFactoryPostProcessor(
        beans -> {
          if (has(beans, CacheAspectSupport.class)
              && !has(beans, CacheManager.class)
              && !has(beans, CacheResolver.class)
              && !beans.containsBean("cacheManager")) {
            beans.registerSingleton("cacheManager", new NoOpCacheManager());
          }
        });
  }

  private static boolean has(ListableBeanFactory beans, Class<?> type) {
    return BeanFactoryUtils.beanNamesForTypeIncludingAncestors(beans, type, true, false).length > 0;
  }
}
