package dev.txcache.testcontainers;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.TxCache;
import dev.txcache.testcontainers.manual.Accounts;
import dev.txcache.testing.Polls;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.test.context.TestConfiguration;
import org.springframework.boot.testcontainers.service.connection.ServiceConnection;
import org.springframework.context.annotation.Bean;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.annotation.DirtiesContext;

/** Containers as beans, which Boot starts itself, with names that need quoting. */
@SpringBootTest(classes = {Accounts.class, ContainerBeansTest.Beans.class})
@DirtiesContext
class ContainerBeansTest {
  @TestConfiguration(proxyBeanMethods = false)
  static class Beans {
    @Bean
    @ServiceConnection
    TxCachePostgresContainer database() {
      return new TxCachePostgresContainer()
          .withDatabaseName("my shop")
          .withUsername("My App")
          .withPassword("a&b='$c %")
          .withInitScript("accounts.sql");
    }

    @Bean
    @ServiceConnection
    TxCacheServerContainer server(TxCachePostgresContainer database) {
      return new TxCacheServerContainer(database);
    }
  }

  @Autowired Accounts accounts;
  @Autowired JdbcClient jdbc;
  @Autowired TxCache cache;
  @Autowired TxCacheServerContainer server;

  @Test
  void theApplicationUsesBothAndOutlivesTheServer() {
    assertMiss(() -> accounts.balance(1));
    assertHit(() -> accounts.balance(1));
    Polls.soon().until(() -> cache.sharedTierProblems().isEmpty());

    server.stop();
    jdbc.sql("UPDATE account SET balance = 5 WHERE id = 1").update();
    assertThat(assertInvalidated(() -> accounts.balance(1))).isEqualTo(5);
    AtomicInteger id = new AtomicInteger(1);
    Polls.soon()
        .until(
            () ->
                accounts.balance(id.incrementAndGet()) == 100
                    && !cache.sharedTierProblems().isEmpty());
  }
}
