package dev.txcache.compatibility.boot3;

import static dev.txcache.TxCacheAssertions.assertHit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.compatibility.Apps;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.springframework.boot.autoconfigure.EnableAutoConfiguration;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.context.annotation.Bean;
import org.springframework.context.annotation.Import;
import org.springframework.jdbc.core.JdbcTemplate;
import org.springframework.security.config.web.server.ServerHttpSecurity;
import org.springframework.security.web.server.SecurityWebFilterChain;
import org.springframework.web.bind.annotation.PostMapping;
import org.springframework.web.bind.annotation.RestController;
import org.springframework.web.client.RestClient;
import reactor.core.publisher.Mono;
import reactor.core.scheduler.Schedulers;

/** A reactive request that may write is exact too, on whichever thread it reads. */
class WebFluxTest {
  @EnableAutoConfiguration
  @EnableCaching
  @Import({Stock.class, Pages.class})
  static class Application {
    @Bean
    SecurityWebFilterChain openToAll(ServerHttpSecurity http) {
      return http.csrf(csrf -> csrf.disable()).build();
    }
  }

  static class Stock {
    private final JdbcTemplate jdbc;

    Stock(JdbcTemplate jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("stock")
    public String left() {
      return jdbc.queryForObject("SELECT n FROM stock", String.class);
    }
  }

  @RestController
  record Pages(Stock stock) {
    @PostMapping("/")
    Mono<String> left() {
      return Mono.fromCallable(stock::left).subscribeOn(Schedulers.boundedElastic());
    }
  }

  @Test
  void aPostSeesEveryCommitBeforeIt() throws SQLException {
    try (Database database = Cluster.shared().newDatabase();
        Connection outsider = DriverManager.getConnection(database.url());
        Statement statement = outsider.createStatement();
        ConfigurableApplicationContext context =
            Apps.start(
                database,
                List.of(Application.class),
                "spring.main.web-application-type=reactive",
                "server.address=127.0.0.1",
                "server.port=0")) {
      statement.execute("CREATE TABLE stock AS SELECT 0 AS n");
      RestClient client =
          RestClient.create(
              "http://127.0.0.1:" + context.getEnvironment().getProperty("local.server.port"));
      for (int round = 1; round <= 10; round++) {
        statement.execute("UPDATE stock SET n = " + round);
        assertThat(client.post().retrieve().body(String.class)).isEqualTo("" + round);
        assertHit(context.getBean(Stock.class)::left);
      }
    }
  }
}
