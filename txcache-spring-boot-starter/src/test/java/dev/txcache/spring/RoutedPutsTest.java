package dev.txcache.spring;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.beans.factory.InitializingBean;
import org.springframework.beans.factory.annotation.Qualifier;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Primary;
import org.springframework.core.env.Environment;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Caches in an application whose router chooses a tenant's pool, or a replica. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class RoutedPutsTest {
  private static final ThreadLocal<Supplier<String>> ROUTE =
      ThreadLocal.withInitial(
          () ->
              () ->
                  TransactionSynchronizationManager.isCurrentTransactionReadOnly()
                      ? "replica"
                      : "main");

  private final BootApp app = new BootApp();
  private final Database other = Cluster.shared().newDatabase();
  private Cache notes;

  static class Routing {
    private static HikariDataSource pool(Environment environment, String property) {
      HikariDataSource pool = DataSourcesTest.pool(environment, property);
      pool.setMaximumPoolSize(1);
      return pool;
    }

    @Bean
    HikariDataSource main(Environment environment) {
      return pool(environment, "spring.datasource.url");
    }

    @Bean
    HikariDataSource replica(Environment environment) {
      return pool(environment, "other.url");
    }

    @Bean
    HikariDataSource tenant(Environment environment) {
      return pool(environment, "other.url");
    }

    @Bean
    HikariDataSource catalog(Environment environment) {
      return pool(environment, "spring.datasource.url");
    }

    @Bean
    @Primary
    DataSource routed(Map<String, HikariDataSource> pools) {
      AbstractRoutingDataSource router =
          new AbstractRoutingDataSource() {
            @Override
            protected Object determineCurrentLookupKey() {
              return ROUTE.get().get();
            }
          };
      router.setTargetDataSources(Map.copyOf(pools));
      router.setDefaultTargetDataSource(pools.get("main"));
      router.afterPropertiesSet();
      return new LazyConnectionDataSourceProxy(router);
    }

    @Bean
    InitializingBean warmUp(CacheManager caches) {
      return () -> caches.getCache("notes").put("early", "value");
    }
  }

  static class Shards {
    private final JdbcTemplate jdbc;

    Shards(@Qualifier("catalog") DataSource catalog) {
      this.jdbc = new JdbcTemplate(catalog);
    }

    @Cacheable("shards")
    public String of(String customer) {
      return jdbc.queryForObject("SELECT pool FROM shard WHERE name = ?", String.class, customer);
    }
  }

  @BeforeAll
  void start() {
    app.database.execute("CREATE TABLE shard AS SELECT 'acme' AS name, 'tenant' AS pool");
    other.execute("CREATE TABLE account AS SELECT 1 id, 7 balance");
    app.start(List.of(Routing.class, Shards.class), "other.url=" + other.url());
    notes = app.bean(CacheManager.class).getCache("notes");
  }

  @AfterEach
  void forgetRoute() {
    ROUTE.remove();
  }

  @AfterAll
  void stop() {
    app.afterEach(null);
    other.close();
  }

  private String getAfterSql(String key, boolean readOnly) {
    return app.transaction(readOnly)
        .execute(
            status -> {
              app.bean(JdbcTemplate.class).execute("SELECT 1");
              return notes.get(key, String.class);
            });
  }

  @Test
  void aPutThatWarmsTheCacheAtStartUpIsFound() {
    assertThat(notes.get("early", String.class)).isEqualTo("value");
  }

  @Test
  void aReplicasReadersFindAPutAndAnotherTenantsDoNot() {
    notes.put("key", "value");
    assertThat(getAfterSql("key", false)).isEqualTo("value");
    assertThat(getAfterSql("key", true)).isEqualTo("value");
    ROUTE.set(() -> "tenant");
    assertThat(notes.get("key")).isNull();
    assertThat(getAfterSql("key", false)).isNull();
  }

  @Test
  void aPutWaitsForNoConnection() throws SQLException {
    notes.put("busy", "old");
    try (Connection only = app.bean(DataSource.class).getConnection()) {
      Sql.execute(only, "SELECT 1");
      CompletableFuture<String> found =
          CompletableFuture.supplyAsync(
              () -> {
                app.transaction(false).executeWithoutResult(status -> notes.put("busy", "new"));
                return notes.get("busy", String.class);
              });
      assertThat(found).succeedsWithin(Duration.ofSeconds(5)).isEqualTo("new");
    }
  }

  @Test
  void theRouterCanCallACacheableMethod() {
    ROUTE.set(() -> app.bean(Shards.class).of("acme"));
    assertThat(app.accounts.balance(1)).isEqualTo(7);
  }

  @Test
  void theRouterCanLookIntoACache() {
    Cache sessions = app.bean(CacheManager.class).getCache("sessions");
    sessions.put("token", "tenant");
    ROUTE.set(() -> sessions.get("token", String.class));
    assertThat(sessions.get("token", String.class)).isEqualTo("tenant");
    assertThat(app.accounts.balance(1)).isEqualTo(7);
  }
}
