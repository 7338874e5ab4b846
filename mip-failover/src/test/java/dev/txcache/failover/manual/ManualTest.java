package dev.txcache.failover.manual;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.spring.ExactlyOnce;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.List;
import java.util.UUID;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.boot.builder.SpringApplicationBuilder;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.http.HttpStatus;
import org.springframework.http.ResponseEntity;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.security.config.annotation.web.builders.HttpSecurity;
import org.springframework.security.web.SecurityFilterChain;
import org.springframework.web.bind.annotation.PathVariable;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RequestBody;
import org.springframework.web.bind.annotation.RestController;

/** The examples of docs/exactly-once.md and docs/http.md. */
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

  record Withdrawal(int amount) {}

  @RestController
  @EnableAutoConfiguration
  static class Accounts {
    private final JdbcClient jdbc;

    Accounts(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @ExactlyOnce
    @PostMapping("/accounts/{account}/withdrawals")
    public ResponseEntity<Receipt> withdraw(
        @PathVariable int account, @RequestBody Withdrawal withdrawal) {
      Receipt receipt =
          jdbc.sql("UPDATE account SET balance = balance - ? WHERE id = ? RETURNING balance")
              .params(withdrawal.amount(), account)
              .query(Receipt.class)
              .single();
      return ResponseEntity.status(HttpStatus.CREATED).body(receipt);
    }

    @Bean
    SecurityFilterChain open(HttpSecurity http) throws Exception {
      return http.csrf(csrf -> csrf.disable()).build();
    }
  }

  @Test
  void aWithdrawalOverHttpIsMadeOnce() {
    try (Database site = bank(Strategy.STOCK);
        ConfigurableApplicationContext context =
            new SpringApplicationBuilder(Accounts.class)
                .run(
                    "--spring.datasource.url=" + site.url(),
                    "--spring.main.web-application-type=servlet",
                    "--server.address=127.0.0.1",
                    "--server.port=0")) {
      String url =
          "127.0.0.1:%s/accounts/1/withdrawals"
              .formatted(context.getEnvironment().getProperty("local.server.port"));
      for (int call = 0; call < 2; call++) {
        assertThat(
                Commands.run(
                    Commands.require("curl"),
                    "-si",
                    "--noproxy",
                    "*",
                    url,
                    "-H",
                    "Idempotency-Key: 7c0e6f0a",
                    "-H",
                    "Content-Type: application/json",
                    "-d",
                    "{\"amount\": 30}"))
            .contains("HTTP/1.1 201", "{\"balance\":70}");
      }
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
