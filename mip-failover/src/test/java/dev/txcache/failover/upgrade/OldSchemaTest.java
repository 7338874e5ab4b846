package dev.txcache.failover.upgrade;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.OutcomeUnknownException;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Released;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.nio.file.Files;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Sites whose schema is still of version 1. */
class OldSchemaTest {
  private static String buyAlone(Coordinator coordinator) throws SQLException {
    return coordinator.run(
        Request.of("r"),
        String.class,
        instance -> {
          Sql.execute(instance.connection("a"), "LOCK goods NOWAIT");
          return Shop.sale("r", 0, "retry").run(instance);
        });
  }

  private static String releasedSchema() throws IOException {
    return Files.readString(Released.checkout().resolve("pg-patches/mip/sql/outcomes.sql"))
        + Files.readString(
            Released.checkout()
                .resolve("mip-failover/src/main/resources/dev/txcache/failover/stock.sql"));
  }

  @EachStrategy
  void requestsRunAndATakeoverNamesTheUpgrade(Strategy strategy) throws SQLException, IOException {
    boolean isStock = strategy == Strategy.STOCK;
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build();
        Coordinator hasty = shop.builder().timeout(Duration.ofMillis(500)).build()) {
      List<Database> sites = List.of(shop.a, shop.b);
      for (Database site : sites) {
        site.execute(
            isStock
                ? "DROP SCHEMA mip CASCADE;" + releasedSchema()
                : "DROP EXTENSION mip; CREATE EXTENSION mip VERSION '1.0'");
      }
      assertThat(Shop.buy(coordinator, "q", "first")).isEqualTo("first");
      Shop.Hung original = shop.hang("r", Step.BEFORE_VOTE, "a");
      assertThatThrownBy(() -> buyAlone(hasty))
          .isInstanceOf(OutcomeUnknownException.class)
          .hasMessageContainingAll(
              "Site 'a'", isStock ? "./txcache failover upgrade" : "ALTER EXTENSION mip UPDATE");

      String upgrade = isStock ? Coordinator.stockSchema() : "ALTER EXTENSION mip UPDATE";
      sites.forEach(site -> site.execute(upgrade, upgrade));
      assertThat(buyAlone(coordinator)).isEqualTo("retry");
      assertThat(original.resume()).isEqualTo("retry");
      shop.assertSold("q,first;r,retry");
    }
  }

  @Test
  @Tag("slow")
  void theStockUpgradeRefusesASiteWithSiblings() {
    try (Database site = Servers.newSite(Strategy.SIBLINGS)) {
      assertThatThrownBy(() -> site.execute(Coordinator.stockSchema()))
          .hasMessageContaining("ALTER EXTENSION mip UPDATE");
      assertThat(site.query("SELECT mip.strategy()")).isEqualTo("siblings 2");
    }
  }
}
