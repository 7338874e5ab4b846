package dev.txcache.testcontainers.manual;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.TxCache;
import dev.txcache.testcontainers.TxCachePostgresContainer;
import dev.txcache.testcontainers.TxCacheServerContainer;
import dev.txcache.testing.Polls;
import java.io.InputStream;
import java.net.URI;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.boot.test.context.SpringBootTest;
import org.springframework.boot.testcontainers.service.connection.ServiceConnection;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.test.annotation.DirtiesContext;
import org.testcontainers.junit.jupiter.Container;
import org.testcontainers.junit.jupiter.Testcontainers;

@SpringBootTest(properties = AccountsTest.BUILD)
@Testcontainers
@DirtiesContext
class AccountsTest {
  /** Surefire puts the working directory on the class path, and other test JVMs write there. */
  static final String BUILD = "txcache.shared.build=test";

  @Container @ServiceConnection
  static TxCachePostgresContainer database =
      new TxCachePostgresContainer().withInitScript("accounts.sql");

  @Container @ServiceConnection
  static TxCacheServerContainer server = new TxCacheServerContainer(database);

  @Autowired Accounts accounts;
  @Autowired JdbcClient jdbc;

  @Test
  void aWriteInvalidates() {
    assertMiss(() -> accounts.balance(1));
    assertHit(() -> accounts.balance(1));
    jdbc.sql("UPDATE account SET balance = 5 WHERE id = 1").update();
    assertThat(assertInvalidated(() -> accounts.balance(1))).isEqualTo(5);
  }

  @Test
  void anotherNodeHitsInTheServerUntilAnOutsiderWrites() throws Exception {
    try (ConfigurableApplicationContext other =
        new SpringApplicationBuilder(Accounts.class)
            .properties(
                "spring.datasource.url=" + database.getJdbcUrl(),
                "spring.datasource.username=" + database.getUsername(),
                "spring.datasource.password=" + database.getPassword(),
                BUILD,
                "txcache.shared.url=" + server.getUrl(),
                "txcache.shared.secret=" + server.getSecret())
            .run()) {
      // Results reach the server in the background, so each try has a key of its own.
      AtomicInteger id = new AtomicInteger(100);
      Accounts others = other.getBean(Accounts.class);
      Polls.soon()
          .until(
              () -> {
                accounts.balance(id.incrementAndGet() + 10);
                others.balance(id.get());
                return other.getBean(TxCache.class).statistics().sharedHits() > 0;
              });
      assertThat(assertHit(() -> others.balance(id.get()))).isEqualTo(100);

      assertThat(
              database
                  .execInContainer(
                      "psql", "-U", "test", "-c", "UPDATE account SET balance = 7 WHERE id = " + id)
                  .getExitCode())
          .isZero();
      assertThat(assertInvalidated(() -> others.balance(id.get()))).isEqualTo(7);
      assertThat(accounts.balance(id.get() + 1)).isEqualTo(100);
    }
    try (InputStream metrics = URI.create(server.getMetricsUrl()).toURL().openStream()) {
      assertThat(new String(metrics.readAllBytes(), UTF_8))
          .containsPattern("txcache_server_hits_total [1-9]");
    }
  }
}
