package dev.txcache.harness.sites;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.harness.bookstore.AdminConfirm;
import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.engine.Sql;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.SmartDataSource;

/**
 * One application server of a {@link SplitStore}, with its pools. It serves one request at a time.
 */
public final class Till implements AutoCloseable {
  /** A kind of request. Its number is that of a cart, or picks an item. */
  public enum Job {
    BUY_CONFIRM("Buy Confirm"),
    ADMIN_CONFIRM("Admin Confirm");

    public final String label;

    Job(String label) {
      this.label = label;
    }
  }

  /** The order made or the item revised, and the till whose instance did that. */
  public record Outcome(int id, String till) {}

  private static final BuyConfirm.Payment PAYMENT =
      new BuyConfirm.Payment("VISA", "4000000000000002", "A CUSTOMER");

  /** Lends the connection of the request under way. */
  private static final class Lender extends AbstractDataSource implements SmartDataSource {
    private @Nullable Connection connection;

    @Override
    public Connection getConnection() {
      return requireNonNull(connection);
    }

    @Override
    public Connection getConnection(String user, String password) {
      return getConnection();
    }

    @Override
    public boolean shouldClose(Connection lent) {
      return false;
    }
  }

  private final String name;
  private final HikariDataSource ordersPool;
  private final HikariDataSource stockPool;
  private final Lender orders = new Lender();
  private final Lender stock = new Lender();
  private final BuyConfirm buyConfirm =
      new BuyConfirm(JdbcClient.create(orders), JdbcClient.create(stock), event -> {});
  private final AdminConfirm adminConfirm =
      new AdminConfirm(JdbcClient.create(orders), JdbcClient.create(stock), event -> {});
  private final Coordinator coordinator;
  private final int items;
  private final String stockSite;

  /** With a gate, each statement of the protocol must pass that first. */
  Till(String name, SplitStore store, @Nullable Gate gate) {
    this.name = name;
    this.items = store.items();
    this.ordersPool = Sql.pool(store.ordersUrl(), 1);
    this.stockPool = store.isOneSite() ? ordersPool : Sql.pool(store.stockUrl(), 1);
    this.stockSite = store.isOneSite() ? "orders" : "stock";
    Coordinator.Builder builder =
        Coordinator.builder().site("orders", gate == null ? ordersPool : gate.before(ordersPool));
    if (!store.isOneSite()) {
      builder.site(stockSite, gate == null ? stockPool : gate.before(stockPool));
    }
    this.coordinator =
        builder
            .sweeps(false)
            // What is measured is the takeover, and not the wait for the original before it.
            .takeOverAfter(Duration.ofMillis(1))
            .build();
  }

  public Till(String name, SplitStore store) {
    this(name, store, null);
  }

  public Outcome exactlyOnce(UUID id, Job job, int number) throws SQLException {
    return exactlyOnce(id, job, number, () -> {});
  }

  Outcome exactlyOnce(UUID id, Job job, int number, Runnable afterWork) throws SQLException {
    return coordinator.run(
        Request.of(id, job, number, PAYMENT),
        Outcome.class,
        instance -> {
          Outcome outcome =
              confirm(instance.connection("orders"), instance.connection(stockSite), job, number);
          afterWork.run();
          return outcome;
        });
  }

  /** For a store with one site. */
  public Outcome inOneTransaction(Job job, int number) throws SQLException {
    try (Connection connection = ordersPool.getConnection()) {
      connection.setAutoCommit(false);
      Outcome outcome = confirm(connection, connection, job, number);
      connection.commit();
      return outcome;
    }
  }

  /** Two-phase commit at its cheapest: with no log, so that a crash would leave it in doubt. */
  public Outcome inTwoPhases(UUID id, Job job, int number) throws SQLException {
    try (Connection first = ordersPool.getConnection();
        Connection second = stockPool.getConnection()) {
      first.setAutoCommit(false);
      second.setAutoCommit(false);
      Outcome outcome = confirm(first, second, job, number);
      for (String command : List.of("PREPARE TRANSACTION", "COMMIT PREPARED")) {
        for (Connection connection : List.of(first, second)) {
          try (Statement statement = connection.createStatement()) {
            statement.execute(command + " '" + id + "'");
          }
          connection.setAutoCommit(true);
        }
      }
      return outcome;
    }
  }

  private Outcome confirm(Connection toOrders, Connection toStock, Job job, int number) {
    orders.connection = toOrders;
    stock.connection = toStock;
    // A cart that has been bought before is refused.
    return new Outcome(
        job == Job.BUY_CONFIRM
            ? buyConfirm.confirm(new BuyConfirm.Purchase(number, PAYMENT, "AIR", null)).order()
            : adminConfirm
                .revise(
                    new AdminConfirm.Revision(
                        1 + (int) (number * SplitStore.STRIDE % items),
                        BigDecimal.TEN,
                        "image.gif",
                        "thumb.gif"))
                .item(),
        name);
  }

  @Override
  public void close() {
    coordinator.close();
    ordersPool.close();
    stockPool.close();
  }
}
