package dev.txcache.testcontainers;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Instance;
import dev.txcache.failover.Request;
import dev.txcache.testing.Sql;
import java.sql.SQLException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.FutureTask;
import java.util.concurrent.TimeUnit;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.jdbc.datasource.DriverManagerDataSource;
import org.testcontainers.junit.jupiter.Container;
import org.testcontainers.junit.jupiter.Testcontainers;

/** A request over two patched servers, whose first node hangs with its rows locked. */
@Testcontainers
class FailoverTest {
  @Container
  static TxCachePostgresContainer east =
      TxCachePostgresContainer.siblings().withInitScript("accounts.sql");

  @Container
  static TxCachePostgresContainer west =
      TxCachePostgresContainer.siblings().withInitScript("accounts.sql");

  private static DataSource source(TxCachePostgresContainer site) {
    return new DriverManagerDataSource(site.getJdbcUrl(), site.getUsername(), site.getPassword());
  }

  private static Coordinator node() {
    return Coordinator.builder().site("east", source(east)).site("west", source(west)).build();
  }

  private static void transfer(Instance instance) throws SQLException {
    String add = "UPDATE account SET balance = balance + ? WHERE id = 1 RETURNING balance";
    Sql.query(instance.connection("east"), add, -10);
    Sql.query(instance.connection("west"), add, 10);
  }

  @Test
  void aRetryRunsBesideTheOriginalAndOnlyItCommits() throws Exception {
    Request request = Request.of(Request.newId(), 10);
    CompletableFuture<Void> hangs = new CompletableFuture<>();
    CompletableFuture<Void> resumes = new CompletableFuture<>();
    try (Coordinator first = node();
        Coordinator second = node()) {
      FutureTask<String> original =
          new FutureTask<>(
              () ->
                  first.run(
                      request,
                      String.class,
                      instance -> {
                        transfer(instance);
                        hangs.complete(null);
                        resumes.join();
                        return "original";
                      }));
      new Thread(original).start();
      try {
        hangs.get(30, TimeUnit.SECONDS);
        String result =
            second.run(
                request,
                String.class,
                instance -> {
                  transfer(instance);
                  // Both have written the same row, which no stock server allows.
                  assertThat(
                          Sql.query(
                              source(east),
                              "SELECT count(*) FROM pg_stat_activity WHERE backend_xid IS NOT NULL AND state = 'idle in transaction'"))
                      .isEqualTo("2");
                  return "retry";
                });
        assertThat(result).isEqualTo("retry");
      } finally {
        resumes.complete(null);
      }
      assertThat(original.get()).isEqualTo("retry");
    }
    String state =
        "SELECT balance, (SELECT count(*) FROM pg_prepared_xacts) FROM account WHERE id = 1";
    assertThat(Sql.query(source(east), state)).isEqualTo("90,0");
    assertThat(Sql.query(source(west), state)).isEqualTo("110,0");
  }
}
