package dev.txcache.spring;

import dev.txcache.Staleness;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.CachePut;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.Caching;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;

/** The services of the test application, written as a Spring team would write them. */
final class Bank {
  static final String[] SCHEMA = {
    "CREATE TABLE account (id int PRIMARY KEY, balance int)",
    "INSERT INTO account SELECT i, 100 FROM generate_series(1, 20) i",
    "CREATE TABLE audit (id int)"
  };

  private Bank() {}

  @EnableAutoConfiguration
  @EnableCaching
  @Import({Accounts.class, Reports.class})
  static class Application {}

  static class Accounts {
    private final JdbcClient jdbc;
    private final AtomicInteger runs = new AtomicInteger();

    Accounts(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    public int runs() {
      return runs.get();
    }

    private Optional<Integer> read(int id) {
      runs.incrementAndGet();
      return jdbc.sql("SELECT balance FROM account WHERE id = ?")
          .param(id)
          .query(Integer.class)
          .optional();
    }

    @Cacheable("balances")
    public int balance(int id) {
      return read(id).orElseThrow();
    }

    @Cacheable("balances")
    public String label(int id) {
      return "#" + read(id).orElseThrow();
    }

    @Cacheable("elsewhere")
    public int elsewhere(int id) {
      return read(id).orElseThrow();
    }

    @Cacheable(
        cacheNames = "balances",
        key = "#id",
        condition = "#id != 2",
        unless = "#result == null")
    public Optional<Integer> find(int id, Object ignored) {
      return read(id);
    }

    @Cacheable(cacheNames = "balances", sync = true)
    @Transactional(readOnly = true)
    public int inReadOnly(int id) {
      return read(id).orElseThrow();
    }

    @Cacheable("balances")
    @Transactional
    public int inReadWrite(int id) {
      return read(id).orElseThrow();
    }

    @Cacheable("balances")
    @Staleness("30s")
    public int roughly(int id) {
      return read(id).orElseThrow();
    }

    @Cacheable("balances")
    public CompletableFuture<Integer> later(int id) {
      return CompletableFuture.supplyAsync(() -> read(id).orElseThrow());
    }

    @Cacheable("balances")
    public int audited(int id) {
      jdbc.sql("INSERT INTO audit VALUES (?)").param(id).update();
      return read(id).orElseThrow();
    }

    @Caching(cacheable = @Cacheable("balances"), evict = @CacheEvict("elsewhere"))
    public int evicting(int id) {
      return read(id).orElseThrow();
    }

    @CacheEvict(cacheNames = "balances", key = "#id")
    public void set(int id, int balance) {
      jdbc.sql("UPDATE account SET balance = ? WHERE id = ?").params(balance, id).update();
    }

    @CachePut("balances")
    public int pretend(int id) {
      return -1;
    }
  }

  static class Reports {
    private final Accounts accounts;
    private final JdbcClient jdbc;

    Reports(Accounts accounts, JdbcClient jdbc) {
      this.accounts = accounts;
      this.jdbc = jdbc;
    }

    @Transactional(readOnly = true)
    public int total() {
      return IntStream.range(1, 20).map(accounts::balance).sum()
          + jdbc.sql("SELECT balance FROM account WHERE id = 20").query(Integer.class).single();
    }

    @Transactional(readOnly = true)
    public int pair() {
      return accounts.balance(1) + accounts.balance(2);
    }

    @Cacheable("balances")
    public int cachedPair() {
      return accounts.balance(1) + accounts.elsewhere(2);
    }

    @Staleness("0s")
    public int exactly(int id) {
      return accounts.roughly(id);
    }
  }
}
