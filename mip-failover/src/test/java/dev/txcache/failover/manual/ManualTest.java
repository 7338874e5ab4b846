package dev.txcache.failover.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.spring.ExactlyOnce;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;

/** The examples of docs/exactly-once.md. */
class ManualTest {
  record Receipt(int balance) {}

  @EnableAutoConfiguration
  static class Bank {
    private final JdbcClient jdbc;

    Bank(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @ExactlyOnce
    public Receipt withdraw(UUID id, int account, int amount) {
      return jdbc.sql("UPDATE account SET balance = balance - ? WHERE id = ? RETURNING balance")
          .params(amount, account)
          .query(Receipt.class)
          .single();
    }
  }

  private final UUID id = Request.newId();

  private static Database bank(Strategy strategy) {
    Database site = Servers.newSite(strategy);
    site.execute("CREATE TABLE account AS SELECT 1 id, 100 balance");
    return site;
  }

  @EachStrategy
  void aWithdrawalIsMadeOnce(Strategy strategy) {
    try (Database site = bank(strategy);
        ConfigurableApplicationContext context =
            new SpringApplicationBuilder(Bank.class)
                .properties("spring.datasource.url=" + site.url())
                .run()) {
      Bank bank = context.getBean(Bank.class);
      assertThat(List.of(bank.withdraw(id, 1, 30), bank.withdraw(id, 1, 30)))
          .containsOnly(new Receipt(70));
      assertThat(site.query("SELECT balance FROM account")).isEqualTo("70");
    }
  }

  @EachStrategy
  void aTransferIsMadeOnce(Strategy strategy) throws SQLException {
    try (Database east = bank(strategy);
        Database west = bank(strategy)) {
      for (int call = 0; call < 2; call++) {
        assertThat(transfer(Servers.unpooled(east.url()), Servers.unpooled(west.url()), 30))
            .isEqualTo(70);
      }
      assertThat(west.query("SELECT balance FROM account")).isEqualTo("130");
    }
  }

  private int transfer(DataSource east, DataSource west, int amount) throws SQLException {
    Coordinator coordinator = Coordinator.builder().site("east", east).site("west", west).build();
    try (coordinator) {
      int left =
          coordinator.run(
              Request.of(id, "transfer", amount),
              Integer.class,
              instance -> {
                add(instance.connection("west"), amount);
                return add(instance.connection("east"), -amount);
              });
      return left;
    }
  }

  private static int add(Connection connection, int amount) throws SQLException {
    return Integer.parseInt(
        Sql.query(
            connection, "UPDATE account SET balance = balance + ? RETURNING balance", amount));
  }
}
