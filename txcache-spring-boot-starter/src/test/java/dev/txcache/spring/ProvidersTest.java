package dev.txcache.spring;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import java.io.IOException;
import java.lang.reflect.Proxy;
import java.net.URL;
import java.time.Duration;
import java.util.Collections;
import java.util.Enumeration;
import java.util.List;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.ToIntFunction;
import javax.cache.Caching;
import javax.cache.annotation.CacheResult;
import javax.cache.configuration.MutableConfiguration;
import javax.cache.expiry.CreatedExpiryPolicy;
import org.ehcache.config.builders.CacheConfigurationBuilder;
import org.ehcache.config.builders.ExpiryPolicyBuilder;
import org.ehcache.config.builders.ResourcePoolsBuilder;
import org.ehcache.jsr107.Eh107Configuration;
import org.ehcache.jsr107.EhcacheCachingProvider;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.ExtendWith;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.aop.Advisor;
import org.springframework.beans.factory.config.BeanDefinition;
import org.springframework.boot.test.system.CapturedOutput;
import org.springframework.boot.test.system.OutputCaptureExtension;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.AnnotationCacheOperationSource;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.aspectj.AnnotationCacheAspect;
import org.springframework.cache.aspectj.AspectJCachingConfiguration;
import org.springframework.cache.caffeine.CaffeineCache;
import org.springframework.cache.caffeine.CaffeineCacheManager;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.cache.interceptor.BeanFactoryCacheOperationSourceAdvisor;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.jcache.JCacheCache;
import org.springframework.cache.jcache.JCacheCacheManager;
import org.springframework.cache.support.SimpleCacheManager;
import org.springframework.cache.transaction.TransactionAwareCacheDecorator;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Role;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.data.redis.cache.RedisCacheWriter;
import org.springframework.data.redis.connection.RedisConnectionFactory;
import org.springframework.jdbc.core.JdbcTemplate;

/** What an application keeps of its own cache provider, and of its own interceptors. */
@ExtendWith(OutputCaptureExtension.class)
class ProvidersTest {
  private static final Duration EXPIRY = Duration.ofSeconds(1);

  @RegisterExtension final BootApp app = new BootApp();

  /** A cache that has been handed over has no more use for its server. */
  static RedisCacheWriter unusedRedis() {
    return RedisCacheWriter.nonLockingRedisCacheWriter(
        (RedisConnectionFactory)
            Proxy.newProxyInstance(
                ProvidersTest.class.getClassLoader(),
                new Class<?>[] {RedisConnectionFactory.class},
                (self, method, arguments) -> {
                  throw new AssertionError("Redis was used");
                }));
  }

  static class Rates {
    private final AtomicInteger service = new AtomicInteger();

    @Cacheable("rates")
    public int rate() {
      return service.incrementAndGet();
    }
  }

  private void assertBalancesAreTaken() {
    app.loads(() -> app.accounts.balance(1), 100);
    app.bean(JdbcTemplate.class).update("UPDATE account SET balance = 5");
    app.loads(() -> app.accounts.balance(1), 5);
  }

  @Test
  void aCacheThatIsHandedOverKeepsItsExpiryAndItsEvictions() {
    app.start(
        List.of(Rates.class),
        "spring.cache.caffeine.spec=expireAfterWrite=1s",
        "txcache.caches=rates,balances");
    Rates rates = app.bean(Rates.class);
    int first = BootApp.cached(rates::rate);
    await().until(() -> rates.rate() != first);

    int second = rates.rate();
    CaffeineCache byHand = (CaffeineCache) app.bean(CaffeineCacheManager.class).getCache("rates");
    assertThat(byHand.getName()).isEqualTo("rates");
    byHand.clear();
    int third = rates.rate();
    assertThat(third).isNotEqualTo(second);
    app.bean(CaffeineCacheManager.class).removeCache("rates");
    assertThat(rates.rate()).isNotEqualTo(third);
  }

  static class ManyProviders {
    @Bean
    javax.cache.CacheManager ehcache() {
      return new EhcacheCachingProvider().getCacheManager();
    }

    @Bean
    CacheManager cacheManager(javax.cache.CacheManager ehcache) {
      MutableConfiguration<Object, Object> standard =
          new MutableConfiguration<>()
              .setExpiryPolicyFactory(
                  CreatedExpiryPolicy.factoryOf(
                      new javax.cache.expiry.Duration(TimeUnit.SECONDS, EXPIRY.toSeconds())));
      CacheConfigurationBuilder<Object, Object> own =
          CacheConfigurationBuilder.newCacheConfigurationBuilder(
                  Object.class, Object.class, ResourcePoolsBuilder.heap(10))
              .withExpiry(ExpiryPolicyBuilder.timeToLiveExpiration(EXPIRY));
      SimpleCacheManager manager = new SimpleCacheManager();
      manager.setCaches(
          List.of(
              new CaffeineCache("written", Caffeine.newBuilder().expireAfterWrite(EXPIRY).build()),
              new TransactionAwareCacheDecorator(
                  new CaffeineCache(
                      "idle", Caffeine.newBuilder().expireAfterAccess(EXPIRY).build())),
              RedisCacheManager.builder(unusedRedis())
                  .cacheDefaults(RedisCacheConfiguration.defaultCacheConfig().entryTtl(EXPIRY))
                  .build()
                  .getCache("redis"),
              new JCacheCache(ehcache.createCache("standard", standard)),
              new JCacheCache(
                  ehcache.createCache(
                      "ehcache", Eh107Configuration.fromEhcacheCacheConfiguration(own))),
              new JCacheCache(ehcache.createCache("eternal", new MutableConfiguration<>()))));
      return manager;
    }
  }

  @Test
  void theExpiryOfEachKnownProviderIsKept(CapturedOutput output) {
    app.start(List.of(ManyProviders.class), "txcache.caches=*", "txcache.max-age.written=1h");
    assertThat(output).contains("TxCache takes all caches");
    assertBalancesAreTaken();

    CacheManager manager = app.bean(CacheManager.class);
    AtomicInteger loads = new AtomicInteger();
    ToIntFunction<String> load =
        name ->
            manager
                .getCache(name)
                .get("key", () -> loads.incrementAndGet() + app.accounts.balance(2));
    int eternal = load.applyAsInt("eternal");
    List<String> expiring = List.of("written", "idle", "redis", "standard", "ehcache");
    List<Integer> first = expiring.stream().map(load::applyAsInt).toList();
    for (int i = 0; i < expiring.size(); i++) {
      String name = expiring.get(i);
      int before = first.get(i);
      await(name).until(() -> load.applyAsInt(name) != before);
      BootApp.cached(() -> load.applyAsInt(name));
    }
    assertThat(load.applyAsInt("eternal")).isEqualTo(eternal);
    assertThat(output).doesNotContain("Unable to proxy");
  }

  static class Unreadable {
    @Bean
    CacheManager cacheManager() {
      SimpleCacheManager manager = new SimpleCacheManager();
      manager.setCaches(
          List.of(
              new CaffeineCache(
                  "balances",
                  Caffeine.newBuilder()
                      .expireAfter(Expiry.creating((key, value) -> EXPIRY))
                      .build()),
              new ConcurrentMapCache("mapped", new ConcurrentSkipListMap<>(), true),
              new CaffeineCache("loading", Caffeine.newBuilder().build(key -> key)),
              RedisCacheManager.builder(unusedRedis())
                  .cacheDefaults(
                      RedisCacheConfiguration.defaultCacheConfig().entryTtl((key, value) -> EXPIRY))
                  .build()
                  .getCache("redis")));
      return manager;
    }
  }

  @Test
  void anExpiryThatCannotBeReadMustBeStated() {
    assertThatThrownBy(() -> app.start(List.of(Unreadable.class), "txcache.caches=*"))
        .hasMessageContainingAll(
            "txcache.max-age.balances",
            "txcache.max-age.mapped",
            "txcache.max-age.redis",
            "CacheLoader");
    app.start(List.of(Unreadable.class), "txcache.caches=balances", "txcache.max-age.balances=1h");
    assertBalancesAreTaken();
  }

  static class NeedsJCache {
    @Bean
    String usesJCache(javax.cache.CacheManager manager) {
      return manager.createCache("elsewhere", new MutableConfiguration<>()).getName();
    }
  }

  /** Boot finds a JSR-107 provider by itself only if there is just one. */
  private static final class OnlyEhcache extends ClassLoader {
    OnlyEhcache() {
      super(ProvidersTest.class.getClassLoader());
    }

    @Override
    public Enumeration<URL> getResources(String name) throws IOException {
      List<URL> found = Collections.list(super.getResources(name));
      found.removeIf(url -> name.endsWith("CachingProvider") && !url.getPath().contains("ehcache"));
      return Collections.enumeration(found);
    }
  }

  @Test
  void aProviderThatBootFoundByItselfIsKept(CapturedOutput output) {
    ClassLoader usual = Thread.currentThread().getContextClassLoader();
    Thread.currentThread().setContextClassLoader(new OnlyEhcache());
    try {
      assertThat(Caching.getCachingProviders()).hasSize(1);
      app.start(List.of(NeedsJCache.class));
    } finally {
      Thread.currentThread().setContextClassLoader(usual);
    }
    assertThat(app.bean(CacheManager.class)).isExactlyInstanceOf(JCacheCacheManager.class);
    assertThat(output).contains("TxCache takes no cache", "txcache.caches");
    app.loads(() -> app.accounts.elsewhere(1), 100);
  }

  static class BuiltCaffeine {
    @Bean
    Caffeine<Object, Object> caffeine() {
      return Caffeine.newBuilder().expireAfterWrite(Duration.ofHours(1));
    }
  }

  @Test
  void soIsCaffeineThatABeanConfigures(CapturedOutput output) {
    app.start(List.of(BuiltCaffeine.class, Rates.class));
    assertThat(output).contains("TxCache takes no cache");
    assertThat(app.bean(Rates.class).rate()).isEqualTo(app.bean(Rates.class).rate());
  }

  @Test
  void cacheNamesAloneAreNoProvider(CapturedOutput output) {
    app.start("spring.cache.cache-names=balances,notes");
    assertThat(output).contains("TxCache takes all caches");
    assertThat(app.bean(CaffeineCacheManager.class).getCacheNames()).contains("notes");
    assertBalancesAreTaken();
  }

  static class LoggingInterceptor extends CacheInterceptor {}

  static class Subclassed {
    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static Advisor loggingAdvisor(LoggingInterceptor interceptor) {
      BeanFactoryCacheOperationSourceAdvisor advisor = new BeanFactoryCacheOperationSourceAdvisor();
      advisor.setCacheOperationSource(new AnnotationCacheOperationSource());
      advisor.setAdvice(interceptor);
      advisor.setOrder(0);
      return advisor;
    }

    @Bean
    @Role(BeanDefinition.ROLE_INFRASTRUCTURE)
    static LoggingInterceptor loggingInterceptor() {
      LoggingInterceptor interceptor = new LoggingInterceptor();
      interceptor.setCacheOperationSource(new AnnotationCacheOperationSource());
      return interceptor;
    }
  }

  static class Standard {
    private final JdbcTemplate jdbc;

    Standard(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @CacheResult(cacheName = "standard")
    public int balance(int id) {
      return jdbc.queryForObject("SELECT balance FROM account WHERE id = ?", Integer.class, id);
    }
  }

  @Test
  void otherInterceptorsAreNamedAndNeverStale(CapturedOutput output) {
    app.start(List.of(Subclassed.class, Standard.class, AspectJCachingConfiguration.class));
    assertThat(output)
        .doesNotContain("takes all caches")
        .contains("LoggingInterceptor", "AspectJ", "@CacheResult", "Standard.balance");
    Standard standard = app.bean(Standard.class);
    assertThat(standard.balance(1)).isEqualTo(100);
    assertThat(app.accounts.balance(1)).isEqualTo(100);
    app.bean(JdbcTemplate.class).update("UPDATE account SET balance = 5");
    assertThat(standard.balance(1)).isEqualTo(5);
    assertThat(app.accounts.balance(1)).isEqualTo(5);

    // There is one aspect in a JVM, and it outlives the context.
    AnnotationCacheAspect aspect = AnnotationCacheAspect.aspectOf();
    assertThat(aspect.getCacheOperationSource())
        .isNotInstanceOf(AnnotationCacheOperationSource.class);
    app.close();
    assertThat(aspect.getCacheOperationSource()).isInstanceOf(AnnotationCacheOperationSource.class);
  }

  @Test
  void putsHoldWithoutTheExtension() {
    app.database.execute("DROP EXTENSION txcache");
    app.start();
    Cache notes = app.bean(CacheManager.class).getCache("notes");
    notes.put(1, "value");
    assertThat(notes.putIfAbsent(1, "later").get()).isEqualTo("value");
    notes.evict(1);
    assertThat(notes.get(1)).isNull();
  }
}
