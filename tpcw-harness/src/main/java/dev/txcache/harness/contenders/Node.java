package dev.txcache.harness.contenders;

import dev.txcache.Statistics;
import dev.txcache.TxCache;
import java.io.IOException;
import java.util.List;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.boot.Banner;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.caffeine.CaffeineCache;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.data.redis.cache.RedisCache;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;

/** One running Spring Boot application, under one contender. */
public final class Node implements AutoCloseable {
  /** Lookups in all of an application's caches. */
  public record Lookups(long hits, long all) {
    public double percentHitSince(Lookups before) {
      return all == before.all
          ? 0
          : 100.0 * (double) (hits - before.hits) / (double) (all - before.all);
    }
  }

  @EnableAutoConfiguration
  @EnableCaching
  static class Application {}

  /** TxCache borrows no connection for a transaction of hits, so its peers should not either. */
  private static final class BorrowLazily implements BeanPostProcessor {
    @Override
    public Object postProcessAfterInitialization(Object bean, String name) {
      return bean instanceof DataSource pool ? new LazyConnectionDataSourceProxy(pool) : bean;
    }
  }

  private final Contender contender;
  private final @Nullable RedisServer redis;
  private final ConfigurableApplicationContext context;

  public Node(Contender contender, String url, List<Class<?>> beans) throws IOException {
    this.contender = contender;
    this.redis = contender == Contender.REDIS ? RedisServer.start() : null;
    this.context =
        new SpringApplicationBuilder(Application.class)
            .sources(beans.toArray(Class<?>[]::new))
            .initializers(
                made -> {
                  if (contender.needsEvictions()) {
                    made.getBeanFactory().addBeanPostProcessor(new BorrowLazily());
                  }
                })
            .bannerMode(Banner.Mode.OFF)
            .registerShutdownHook(false)
            .properties(
                "logging.level.root=warn",
                "spring.datasource.url=" + url,
                "spring.data.redis.repositories.enabled=false",
                "spring.data.redis.port=" + (redis == null ? 0 : redis.port()),
                "spring.autoconfigure.exclude="
                    + "dev.txcache.failover.spring.FailoverAutoConfiguration,"
                    + "org.springframework.boot.autoconfigure.data.redis.RedisAutoConfiguration,"
                    + "org.springframework.boot.autoconfigure.data.redis.RedisReactiveAutoConfiguration")
            .properties(contender.properties.toArray(String[]::new))
            .run();
  }

  public Contender contender() {
    return contender;
  }

  public <T> T bean(Class<T> type) {
    return context.getBean(type);
  }

  /** Caffeine counts only if it has been built to, which {@link CountingCaffeine} does. */
  public Lookups lookups() {
    if (contender == Contender.TXCACHE) {
      Statistics statistics = bean(TxCache.class).statistics();
      long bypasses = statistics.bypasses().values().stream().mapToLong(Long::longValue).sum();
      return new Lookups(statistics.hits(), statistics.hits() + statistics.misses() + bypasses);
    }
    long hits = 0;
    long all = 0;
    CacheManager manager = bean(CacheManager.class);
    for (String name : manager.getCacheNames()) {
      if (manager.getCache(name) instanceof CaffeineCache cache) {
        hits += cache.getNativeCache().stats().hitCount();
        all += cache.getNativeCache().stats().requestCount();
      } else if (manager.getCache(name) instanceof RedisCache cache) {
        hits += cache.getStatistics().getHits();
        all += cache.getStatistics().getGets();
      }
    }
    return new Lookups(hits, all);
  }

  @Override
  public void close() {
    context.close();
    if (redis != null) {
      redis.process().close();
    }
  }
}
