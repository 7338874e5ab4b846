package example;

import static dev.txcache.TxCacheAssertions.assertHit;
import static dev.txcache.TxCacheAssertions.assertInvalidated;
import static dev.txcache.TxCacheAssertions.assertMiss;

import dev.txcache.TxCache;
import java.util.List;
import org.jspecify.annotations.NullMarked;
import org.springframework.boot.SpringApplication;
import org.springframework.boot.autoconfigure.SpringBootApplication;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.cache.annotation.EnableCaching;
import org.springframework.context.ConfigurableApplicationContext;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.util.Assert;

/** Ends with an error unless a price is cached, and then invalidated. */
@SpringBootApplication
@EnableCaching
@NullMarked
public class Shop {
  private final JdbcClient jdbc;

  Shop(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable("prices")
  public int price(int id) {
    return jdbc.sql("SELECT price FROM item WHERE id = ?").param(id).query(Integer.class).single();
  }

  public static void main(String[] arguments) {
    try (ConfigurableApplicationContext context = SpringApplication.run(Shop.class, arguments)) {
      Shop shop = context.getBean(Shop.class);
      JdbcClient jdbc = context.getBean(JdbcClient.class);
      jdbc.sql("CREATE TABLE item AS SELECT 1 AS id, 10 AS price").update();
      assertMiss(() -> shop.price(1));
      assertHit(() -> shop.price(1));
      jdbc.sql("UPDATE item SET price = 12").update();
      Assert.state(assertInvalidated(() -> shop.price(1)) == 12, "the price is stale");
      List<String> problems = context.getBean(TxCache.class).sharedTierProblems();
      Assert.state(problems.isEmpty(), problems::toString);
    }
  }
}
