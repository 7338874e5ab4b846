package dev.txcache.spring;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.springframework.cache.CacheManager;
import org.springframework.cache.annotation.CachePut;
import org.springframework.jdbc.core.JdbcTemplate;

class AsynchronousPutTest {
  static class Refresher {
    private final JdbcTemplate jdbc;

    Refresher(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @CachePut(cacheNames = "balances", key = "#id")
    public CompletableFuture<Integer> refresh(int id, CompletableFuture<Void> start) {
      return start.thenApplyAsync(
          unused ->
              jdbc.queryForObject("SELECT balance FROM account WHERE id = ?", Integer.class, id),
          task -> new Thread(task).start());
    }
  }

  @RegisterExtension final BootApp app = new BootApp();

  @Test
  void aRowThatAnotherThreadHasReadIsNotServedByHand() {
    app.start(List.of(Refresher.class));
    CompletableFuture<Void> start = new CompletableFuture<>();
    CompletableFuture<Integer> refreshed = app.bean(Refresher.class).refresh(1, start);
    start.complete(null);
    assertThat(refreshed.join()).isEqualTo(100);

    app.bean(JdbcTemplate.class).update("UPDATE account SET balance = 5");
    assertThat(app.bean(CacheManager.class).getCache("balances").get(1, Integer.class))
        .isIn(null, 5);
  }
}
