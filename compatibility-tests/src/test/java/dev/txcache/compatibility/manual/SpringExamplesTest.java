package dev.txcache.compatibility.manual;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.Staleness;
import dev.txcache.TenantScope;
import dev.txcache.ValueCodec;
import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;

/** The examples of the README, docs/start.md and docs/spring.md. */
class SpringExamplesTest {
  private static final ThreadLocal<String> CURRENT_TENANT = new ThreadLocal<>();

  @EnableAutoConfiguration
  @EnableCaching
  @Import({Accounts.class, Reports.class})
  static class Application {
    @Bean
    TenantScope tenantScope() {
      return () -> Map.of("app.tenant", Objects.toString(CURRENT_TENANT.get(), ""));
    }

    @Bean
    ValueCodec<StringBuilder, String> builders() {
      return new ValueCodec<>() {
        @Override
        public Class<StringBuilder> type() {
          return StringBuilder.class;
        }

        @Override
        public String encode(StringBuilder value) {
          return value.toString();
        }

        @Override
        public StringBuilder decode(String text) {
          return new StringBuilder(text);
        }
      };
    }
  }

  static class Accounts {
    @Autowired JdbcClient jdbc;

    @Cacheable("balances")
    public int balance(int id) {
      return jdbc.sql("SELECT balance FROM account WHERE id = ?")
          .param(id)
          .query(Integer.class)
          .single();
    }

    @Cacheable("balances")
    public StringBuilder label(int id) {
      return new StringBuilder("#").append(balance(id));
    }
  }

  static class Reports {
    @Autowired Accounts accounts;

    @Transactional(readOnly = true)
    @Staleness("0s")
    public int total() {
      return accounts.balance(1) + accounts.balance(2);
    }
  }

  @Test
  void theyCacheAndInvalidate() {
    try (Database database = Cluster.shared().newDatabase();
        ConfigurableApplicationContext context = Apps.start(database, List.of(Application.class))) {
      database.execute(
          "CREATE TABLE account AS SELECT i id, 100 balance FROM generate_series(1, 2) i");
      Accounts accounts = context.getBean(Accounts.class);
      JdbcClient jdbc = context.getBean(JdbcClient.class);

      assertMiss(() -> accounts.balance(1));
      assertHit(() -> accounts.balance(1));
      jdbc.sql("UPDATE account SET balance = balance + 5 WHERE id = 1").update();
      assertInvalidated(() -> accounts.balance(1));

      assertThat(context.getBean(Reports.class).total()).isEqualTo(205);
      assertMiss(() -> accounts.label(1));
      assertThat(assertHit(() -> accounts.label(1))).hasToString("#105");
      CURRENT_TENANT.set("b");
      assertMiss(() -> accounts.balance(1));
    } finally {
      CURRENT_TENANT.remove();
    }
  }
}
