package dev.txcache.compatibility.nodes;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.ServerNode;
import java.util.Collection;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.Cache;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.CacheOperationInvocationContext;
import org.springframework.cache.interceptor.CacheResolver;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.JdbcTemplate;

/** Beans, resolved caches and puts mean the same on two nodes that have a shared tier. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class SharedCachesTest {
  private static final ThreadLocal<Integer> TENANT = ThreadLocal.withInitial(() -> 1);

  private final Database database = Cluster.shared().newDatabase();
  private final ServerNode server = ServerNode.started(database.url());
  private final ConfigurableApplicationContext first = start();
  private final ConfigurableApplicationContext second = start();

  static class Rows {
    private final JdbcTemplate jdbc;
    private final int offset;

    Rows(DataSource source, int offset) {
      this.jdbc = new JdbcTemplate(source);
      this.offset = offset;
    }

    private int read(int id) {
      return jdbc.queryForObject("SELECT v FROM item WHERE id = ?", Integer.class, offset + id);
    }

    @Cacheable("rows")
    public int fifth() {
      return read(5);
    }

    @Cacheable(cacheNames = "rows", cacheResolver = "byTenant")
    public int own() {
      return read(TENANT.get());
    }

    @CachePut(cacheNames = "codes", key = "#user")
    public String issue(String user, String code) {
      return code;
    }

    @Cacheable("codes")
    public String code(String user) {
      return null;
    }
  }

  @EnableAutoConfiguration
  @EnableCaching
  static class Application {
    @Bean
    Rows low(DataSource source) {
      return new Rows(source, 0);
    }

    @Bean
    Rows high(DataSource source) {
      return new Rows(source, 10);
    }

    @Bean
    CacheResolver byTenant(CacheManager manager) {
      return new AbstractCacheResolver(manager) {
        @Override
        protected Collection<String> getCacheNames(CacheOperationInvocationContext<?> context) {
          return List.of(TENANT.get() + ":rows");
        }
      };
    }
  }

  private ConfigurableApplicationContext start() {
    database.execute(
        "CREATE TABLE IF NOT EXISTS item AS SELECT id, id AS v FROM generate_series(1, 20) id");
    return Apps.start(
        database,
        List.of(Application.class),
        "txcache.shared.url=" + server.url(),
        "txcache.shared.timeout=10s",
        "txcache.shared.build=test");
  }

  @AfterEach
  void forgetTenant() {
    TENANT.remove();
  }

  @AfterAll
  void stop() throws Exception {
    second.close();
    first.close();
    server.close();
    database.close();
  }

  private static Rows rows(ConfigurableApplicationContext node, String bean) {
    return node.getBean(bean, Rows.class);
  }

  private static Cache cache(ConfigurableApplicationContext node, String name) {
    return node.getBean(CacheManager.class).getCache(name);
  }

  private void share(Runnable fill) {
    long before = server.writes();
    fill.run();
    Polls.soon().until(() -> server.writes() > before);
  }

  @Test
  void aBeansEntriesAreSharedWithThatBeanAlone() {
    share(() -> rows(first, "low").fifth());
    assertThat(assertMiss(rows(second, "high")::fifth)).isEqualTo(15);
    assertThat(assertHit(rows(second, "low")::fifth)).isEqualTo(5);
    database.execute("UPDATE item SET v = 0 WHERE id = 5");
    assertThat(assertInvalidated(rows(second, "low")::fifth)).isZero();
  }

  @Test
  void aTenantsEntriesAreSharedWithThatTenantAlone() {
    share(() -> rows(first, "low").own());
    TENANT.set(2);
    assertThat(assertMiss(rows(second, "low")::own)).isEqualTo(2);
    TENANT.set(1);
    assertThat(assertHit(rows(second, "low")::own)).isOne();
    cache(first, "1:rows").clear();
    assertInvalidated(rows(second, "low")::own);
    TENANT.set(2);
    assertHit(rows(second, "low")::own);
  }

  @Test
  void aPutReachesTheOtherNodeUntilItIsEvicted() {
    Apps.transaction(first, false)
        .executeWithoutResult(status -> rows(first, "low").issue("ann", "1234"));
    Polls.soon().until(() -> "1234".equals(rows(second, "low").code("ann")));
    assertThat(cache(second, "codes").putIfAbsent("ann", "late").get()).isEqualTo("1234");

    cache(second, "codes").evict("ann");
    assertThat(rows(second, "low").code("ann")).isNull();
    Polls.soon().until(() -> rows(first, "low").code("ann") == null);
  }
}
