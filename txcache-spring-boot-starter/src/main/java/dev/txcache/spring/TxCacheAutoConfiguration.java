package dev.txcache.spring;

import dev.txcache.TxCache;
import dev.txcache.TxCacheDataSource;
import java.util.Set;
import javax.sql.DataSource;
import org.springframework.aop.Advisor;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnSingleCandidate;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Role;
import org.springframework.core.env.Environment;

/** Puts TxCache behind {@code @Cacheable} in an application that has {@code @EnableCaching}. */
@AutoConfiguration(
    afterName = {
      "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration",
      "org.springframework.boot.data.redis.autoconfigure.DataRedisAutoConfiguration",
      "org.springframework.boot.autoconfigure.jdbc.DataSourceAutoConfiguration",
      "org.springframework.boot.jdbc.autoconfigure.DataSourceAutoConfiguration"
    },
    beforeName = {
      "org.springframework.boot.autoconfigure.cache.CacheAutoConfiguration",
      "org.springframework.boot.cache.autoconfigure.CacheAutoConfiguration"
    })
@ConditionalOnBean({CacheAspectSupport.class, DataSource.class})
public class TxCacheAutoConfiguration {
  TxCacheAutoConfiguration() {}

  /**
   * Also when TxCache is switched off: Boot's fallback would keep results for ever, in an
   * application that has no evictions.
   */
  @Bean
  @ConditionalOnMissingBean({CacheManager.class, CacheResolver.class})
  @Conditional(Conditions.NoOtherProvider.class)
  CacheManager cacheManager() {
    return new TxCacheManager();
  }

  @Bean
  @Conditional(Conditions.Enabled.class)
  static DataSourceWrapper txCacheDataSourceWrapper(Environment environment) {
    return new DataSourceWrapper(TxCacheProperties.of(environment).options());
  }

  /** The interceptor can be made before post-processors that are beans have been registered. */
  @Bean
  @Conditional(Conditions.Enabled.class)
  static BeanFactoryPostProcessor txCacheInterceptorInstaller(Environment environment) {
    Set<String> caches = TxCacheProperties.of(environment).caches();
    return beans ->
        beans.addBeanPostProcessor(
            new BeanPostProcessor() {
              @Override
              public Object postProcessBeforeInitialization(Object bean, String name) {
                return bean.getClass() == CacheInterceptor.class
                    ? new TxCacheInterceptor((CacheInterceptor) bean, beans, caches)
                    : bean;
              }
            });
  }

  @Bean
  @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
  @Conditional(Conditions.Enabled.class)
  static Advisor txCacheStalenessAdvisor() {
    return new StalenessAdvisor();
  }

  @Bean
  @ConditionalOnMissingBean
  @ConditionalOnSingleCandidate(DataSource.class)
  @Conditional(Conditions.Enabled.class)
  TxCache txCache(DataSource dataSource) {
    TxCacheDataSource wrapper = DataSourceWrapper.find(dataSource);
    if (wrapper == null) {
      throw new IllegalStateException(
          "The data source was made before TxCache could wrap it, probably for a bean"
              + " post-processor. Inject it there lazily, or set txcache.enabled=false.");
    }
    return wrapper.cache();
  }
}
