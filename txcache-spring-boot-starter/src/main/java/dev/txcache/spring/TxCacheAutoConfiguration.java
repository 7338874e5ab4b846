package dev.txcache.spring;

import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.AutoConfiguration;
import org.springframework.boot.autoconfigure.condition.ConditionalOnBean;
import org.springframework.boot.autoconfigure.condition.ConditionalOnMissingBean;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.cache.support.NoOpCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Conditional;
import org.springframework.context.annotation.Import;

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
@Import(EnabledConfiguration.class)
public class TxCacheAutoConfiguration {
  TxCacheAutoConfiguration() {}

  /**
   * For when TxCache is switched off. Boot's fallback would keep results for ever, in an
   * application that has no evictions.
   */
  @Bean("cacheManager")
  @ConditionalOnMissingBean({CacheManager.class, CacheResolver.class})
  @Conditional(Conditions.NoOtherProvider.class)
  CacheManager noCacheManager() {
    return new NoOpCacheManager();
  }
}
