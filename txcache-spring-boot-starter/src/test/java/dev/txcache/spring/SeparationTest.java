package dev.txcache.spring;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.lang.reflect.AccessibleObject;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.IntSupplier;
import java.util.function.UnaryOperator;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInvocation;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.springframework.beans.factory.ObjectFactory;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.beans.factory.config.CustomScopeConfigurer;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.concurrent.ConcurrentMapCache;
import org.springframework.cache.concurrent.ConcurrentMapCacheManager;
import org.springframework.cache.interceptor.CacheInterceptor;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.context.annotation.Scope;
import org.springframework.context.annotation.ScopedProxyMode;
import org.springframework.context.support.SimpleThreadScope;
import org.springframework.core.env.Environment;
import org.springframework.data.redis.cache.RedisCacheConfiguration;
import org.springframework.data.redis.cache.RedisCacheManager;
import org.springframework.jdbc.core.JdbcTemplate;

/** Whatever kept callers apart without TxCache does so with it. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SeparationTest {
  private static final ThreadLocal<Integer> TENANT = ThreadLocal.withInitial(() -> 1);
  private static final ThreadLocal<String> WAY = ThreadLocal.withInitial(() -> "names");

  private final BootApp app = new BootApp();
  private final Database other = Cluster.shared().newDatabase();

  static class Balances {
    private final JdbcTemplate jdbc;

    Balances(DataSource source) {
      this.jdbc = new JdbcTemplate(source);
    }

    @Cacheable("balances")
    public int of(int id) {
      return jdbc.queryForObject("SELECT balance FROM account WHERE id = ?", Integer.class, id);
    }
  }

  /** It holds nothing but singletons, so its instances are alike. */
  static class Stateless {
    private final JdbcTemplate jdbc;

    Stateless(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("balances")
    public int count() {
      return jdbc.queryForObject("SELECT count(*) FROM account", Integer.class);
    }
  }

  static class Tenants {
    private final List<JdbcTemplate> shards;

    Tenants(List<DataSource> sources) {
      this.shards = sources.stream().map(JdbcTemplate::new).toList();
    }

    @Cacheable(cacheNames = "own", cacheResolver = "byTenant")
    public int own() {
      return shards
          .get(0)
          .queryForObject("SELECT id FROM account WHERE id = ?", Integer.class, TENANT.get());
    }

    @CacheEvict(cacheNames = "own", cacheResolver = "byTenant")
    public void forget() {}

    @Cacheable(cacheNames = "own", cacheManager = "prefixing")
    public int prefixed() {
      return own();
    }

    @Cacheable("balances")
    public int onShard(int shard) {
      return shards
          .get(shard)
          .queryForObject("SELECT balance FROM account WHERE id = 20", Integer.class);
    }
  }

  /** Puts the tenant before each key. */
  static Cache prefixingKeys(Cache cache) {
    return (Cache)
        Proxy.newProxyInstance(
            SeparationTest.class.getClassLoader(),
            new Class<?>[] {Cache.class},
            (self, method, arguments) -> {
              if (arguments != null) {
                arguments[0] = TENANT.get() + ":" + arguments[0];
              }
              return method.invoke(cache, arguments);
            });
  }

  static class Beans {
    private static DataSource pool(String url) {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl(url);
      pool.setMaximumPoolSize(2);
      return pool;
    }

    @Bean
    @Primary
    DataSource main(Environment environment) {
      return pool(environment.getProperty("spring.datasource.url"));
    }

    @Bean
    DataSource archive(Environment environment) {
      return pool(environment.getProperty("other.url"));
    }

    @Bean
    Balances present(DataSource main) {
      return new Balances(main);
    }

    @Bean
    Balances past(@Qualifier("archive") DataSource archive) {
      return new Balances(archive);
    }

    @Bean
    @Scope("prototype")
    Balances any(DataSource source) {
      return new Balances(source);
    }

    @Bean
    @Scope("prototype")
    Stateless stateless(JdbcTemplate jdbc) {
      return new Stateless(jdbc);
    }

    @Bean
    @Primary
    CacheManager plain() {
      return new ConcurrentMapCacheManager();
    }

    @Bean
    CacheManager prefixing() {
      return new ConcurrentMapCacheManager() {
        @Override
        public Cache getCache(String name) {
          return super.getCache(TENANT.get() + ":" + name);
        }
      };
    }

    @Bean
    CacheManager onePerTenant() {
      Map<Integer, CacheManager> managers = new ConcurrentHashMap<>();
      return new CacheManager() {
        @Override
        public Cache getCache(String name) {
          return managers
              .computeIfAbsent(TENANT.get(), absent -> new ConcurrentMapCacheManager())
              .getCache(name);
        }

        @Override
        public Collection<String> getCacheNames() {
          return List.of();
        }
      };
    }

    @Bean
    static CustomScopeConfigurer tenantScope() {
      Map<String, Object> scoped = new ConcurrentHashMap<>();
      CustomScopeConfigurer scopes = new CustomScopeConfigurer();
      scopes.addScope(
          "tenant",
          new SimpleThreadScope() {
            @Override
            public Object get(String name, ObjectFactory<?> factory) {
              return scoped.computeIfAbsent(TENANT.get() + name, absent -> factory.getObject());
            }
          });
      return scopes;
    }

    @Bean
    @Scope(scopeName = "tenant", proxyMode = ScopedProxyMode.TARGET_CLASS)
    ConcurrentMapCacheManager scoped() {
      return new ConcurrentMapCacheManager();
    }

    @Bean
    CacheManager redis() {
      return RedisCacheManager.builder(ProvidersTest.unusedRedis())
          .cacheDefaults(
              RedisCacheConfiguration.defaultCacheConfig()
                  .computePrefixWith(name -> TENANT.get() + ":" + name))
          .build();
    }

    @Bean
    CacheResolver byTenant(Map<String, CacheManager> managers) {
      CacheManager plain = managers.get("plain");
      Cache hidden = prefixingKeys(new ConcurrentMapCache("own"));
      Map<String, UnaryOperator<Cache>> ways =
          Map.of(
              "names", unused -> plain.getCache(TENANT.get() + ":own"),
              "keys", SeparationTest::prefixingKeys,
              "hiddenKeys", unused -> hidden);
      return context ->
          List.of(
              ways.containsKey(WAY.get())
                  ? ways.get(WAY.get()).apply(plain.getCache("own"))
                  : managers.get(WAY.get()).getCache("own"));
    }
  }

  @BeforeAll
  void start() {
    other.execute(Bank.SCHEMA);
    other.execute("UPDATE account SET balance = 200");
    app.start(
        List.of(Beans.class, Tenants.class),
        "other.url=" + other.url(),
        "txcache.caches=balances,own",
        "txcache.max-age.own=1h");
  }

  @AfterEach
  void reset() {
    TENANT.remove();
    WAY.remove();
  }

  @AfterAll
  void stop() {
    app.afterEach(null);
    other.close();
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"names", "keys", "hiddenKeys", "prefixing", "onePerTenant", "scoped", "redis"})
  void aCacheThatIsResolvedByTenantIsThatTenantsAlone(String way) {
    WAY.set(way);
    Tenants tenants = app.bean(Tenants.class);
    for (int tenant = 1; tenant <= 2; tenant++) {
      TENANT.set(tenant);
      assertThat(assertMiss(tenants::own)).isEqualTo(tenant);
    }
    for (int tenant = 1; tenant <= 2; tenant++) {
      TENANT.set(tenant);
      assertThat(assertHit(tenants::own)).isEqualTo(tenant);
    }
    tenants.forget();
    assertThat(assertInvalidated(tenants::own)).isEqualTo(2);
  }

  @Test
  void soIsOneOfAManagerThatPrefixesNames() {
    Tenants tenants = app.bean(Tenants.class);
    Cache first = app.context.getBean("prefixing", CacheManager.class).getCache("own");
    assertThat(assertMiss(tenants::prefixed)).isOne();
    first.put("note", "first");
    TENANT.set(2);
    assertThat(assertMiss(tenants::prefixed)).isEqualTo(2);
    assertThat(app.context.getBean("prefixing", CacheManager.class).getCache("own").get("note"))
        .isNull();
    first.clear();
    assertHit(tenants::prefixed);
    TENANT.set(1);
    assertThat(assertInvalidated(tenants::prefixed)).isOne();
  }

  /** The first call shows which database a method reads. */
  private static void assertCachedApart(Callable<Integer> main, Callable<Integer> archive)
      throws Exception {
    for (int round = 0; round < 3; round++) {
      assertThat(main.call()).isEqualTo(100);
      assertThat(archive.call()).isEqualTo(200);
    }
    assertThat(assertHit(main)).isEqualTo(100);
    assertThat(assertHit(archive)).isEqualTo(200);
  }

  @Test
  void beansOfOneClassReadTheirOwnDatabases() throws Exception {
    Balances present = app.context.getBean("present", Balances.class);
    Balances past = app.context.getBean("past", Balances.class);
    assertCachedApart(() -> present.of(1), () -> past.of(1));
    other.execute("UPDATE account SET balance = 5 WHERE id = 1");
    assertThat(assertInvalidated(() -> past.of(1))).isEqualTo(5);
    assertHit(() -> present.of(1));
  }

  @Test
  void soDoPrototypes() throws Exception {
    Balances present = (Balances) app.context.getBean("any", app.context.getBean("main"));
    Balances past = (Balances) app.context.getBean("any", app.context.getBean("archive"));
    assertCachedApart(() -> present.of(2), () -> past.of(2));
  }

  @Test
  void prototypesThatHoldOnlySingletonsShareEntries() {
    assertMiss(() -> app.bean(Stateless.class).count());
    assertThat(assertHit(() -> app.bean(Stateless.class).count())).isEqualTo(20);
  }

  @Test
  void oneMethodIsCachedOnEachDatabaseThatItReads() throws Exception {
    Tenants tenants = app.bean(Tenants.class);
    assertCachedApart(() -> tenants.onShard(0), () -> tenants.onShard(1));
    other.execute("UPDATE account SET balance = 5 WHERE id = 20");
    assertThat(assertInvalidated(() -> tenants.onShard(1))).isEqualTo(5);
  }

  interface Client {
    @Cacheable("own")
    int fetch();
  }

  /** Calls the interceptor as Spring Cloud's Feign clients do: with an invocation of its own. */
  private Client client(IntSupplier service) {
    Object target = new Object();
    return (Client)
        Proxy.newProxyInstance(
            getClass().getClassLoader(),
            new Class<?>[] {Client.class},
            (self, method, arguments) ->
                app.bean(CacheInterceptor.class)
                    .invoke(
                        new MethodInvocation() {
                          @Override
                          public Method getMethod() {
                            return method;
                          }

                          @Override
                          public Object[] getArguments() {
                            return arguments;
                          }

                          @Override
                          public Object proceed() {
                            return service.getAsInt();
                          }

                          @Override
                          public Object getThis() {
                            return target;
                          }

                          @Override
                          public AccessibleObject getStaticPart() {
                            return method;
                          }
                        }));
  }

  @Test
  void clientsThatAreNoSpringProxiesAreCachedApart() {
    Client first = client(() -> 1);
    Client second = client(() -> 2);
    assertThat(assertMiss(first::fetch)).isOne();
    assertThat(assertMiss(second::fetch)).isEqualTo(2);
    assertThat(assertHit(first::fetch)).isOne();
    app.bean(CacheManager.class).getCache("own").clear();
    assertInvalidated(first::fetch);
  }
}
