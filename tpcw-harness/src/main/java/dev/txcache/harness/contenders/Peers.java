package dev.txcache.harness.contenders;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.harness.engine.Sql;
import java.time.Duration;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.cache.CacheManagerCustomizer;
import org.springframework.boot.autoconfigure.cache.RedisCacheManagerBuilderCustomizer;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.serializer.Jackson2JsonRedisSerializer;
import org.springframework.data.redis.serializer.RedisSerializationContext;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;

/** The beans that get the best out of Spring without TxCache. */
public final class Peers {
  private Peers() {}

  /**
   * Gives read-only transactions one snapshot without the round trips that set a level, and borrows
   * no connection for a transaction of hits.
   */
  public static class TwoPools {
    @Bean
    HikariDataSource writers(Environment settings) {
      return pool(settings);
    }

    @Bean
    HikariDataSource readers(Environment settings) {
      HikariDataSource pool = pool(settings);
      pool.setReadOnly(true);
      pool.setTransactionIsolation("TRANSACTION_REPEATABLE_READ");
      return pool;
    }

    @Bean
    @Primary
    DataSource dataSource(HikariDataSource writers, HikariDataSource readers) {
      LazyConnectionDataSourceProxy both = new LazyConnectionDataSourceProxy(writers);
      both.setReadOnlyDataSource(readers);
      return both;
    }

    private static HikariDataSource pool(Environment settings) {
      return Sql.pool(
          settings.getRequiredProperty("spring.datasource.url"),
          settings.getProperty(Node.POOL_SIZE, Integer.class, 10));
    }
  }

  /** Makes Caffeine count its hits. That costs it time, so it is left out where a hit is timed. */
  public static class CountingCaffeine {
    @Bean
    Caffeine<Object, Object> caffeine() {
      return Caffeine.newBuilder().recordStats();
    }
  }

  static class CaffeineTimeOuts {
    @Bean
    CacheManagerCustomizer<CaffeineCacheManager> timeOuts(Application application) {
      return manager ->
          application
              .timedOut()
              .forEach(
                  name ->
                      manager.registerCustomCache(
                          name,
                          Caffeine.newBuilder()
                              .recordStats()
                              .expireAfterWrite(Application.TIME_OUT)
                              .build()));
    }
  }

  /**
   * JSON of each cache's own type is smaller and faster than Spring's default, Java serialization.
   */
  static class RedisAsJson {
    @Bean
    RedisCacheManagerBuilderCustomizer asJson(Application application) {
      ObjectMapper json = new ObjectMapper().findAndRegisterModules();
      return builder ->
          application
              .caches()
              .forEach(
                  (name, type) ->
                      builder.withCacheConfiguration(
                          name,
                          RedisCacheConfiguration.defaultCacheConfig()
                              .entryTtl(
                                  application.timedOut().contains(name)
                                      ? Application.TIME_OUT
                                      : Duration.ZERO)
                              .serializeValuesWith(
                                  RedisSerializationContext.SerializationPair.fromSerializer(
                                      new Jackson2JsonRedisSerializer<>(
                                          json, json.constructType(type))))));
    }
  }
}
