package dev.txcache.testcontainers.manual;

import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.jdbc.core.simple.JdbcClient;

/** An application as small as can be. */
@SpringBootApplication
@EnableCaching
public class Accounts {
  private final JdbcClient jdbc;

  Accounts(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable("balances")
  public int balance(int id) {
    return jdbc.sql("SELECT balance FROM account WHERE id = ?")
        .param(id)
        .query(Integer.class)
        .single();
  }
}
