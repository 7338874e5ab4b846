package dev.txcache.harness.sites;

import static java.util.Objects.requireNonNull;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.harness.bookstore.BuyConfirm;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.AbstractDataSource;
import org.springframework.jdbc.datasource.SmartDataSource;

/**
 * One application server of a {@link SplitStore}, with its pools. It serves one purchase at a time.
 */
public final class Till implements AutoCloseable {
  /** An order, and the till whose instance made it. */
  public record Purchase(int order, String till) {}

  private static final BuyConfirm.Payment PAYMENT =
      new BuyConfirm.Payment("VISA", "4000000000000002", "A CUSTOMER");

  /** Lends the connection of the purchase under way. */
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
  private final Coordinator coordinator;

  /** With a gate, each statement of the protocol must pass that first. */
  Till(String name, SplitStore store, @Nullable Gate gate) {
    this.name = name;
    this.ordersPool = pool(store.ordersUrl());
    this.stockPool = pool(store.stockUrl());
    this.coordinator =
        Coordinator.builder()
            .site("orders", gate == null ? ordersPool : gate.before(ordersPool))
            .site("stock", gate == null ? stockPool : gate.before(stockPool))
            .sweeps(false)
            .build();
  }

  public Till(String name, SplitStore store) {
    this(name, store, null);
  }

  private static HikariDataSource pool(String url) {
    HikariDataSource pool = new HikariDataSource();
    pool.setJdbcUrl(url);
    pool.setMaximumPoolSize(1);
    return pool;
  }

  public Purchase buyExactlyOnce(UUID id, int cart) throws SQLException {
    return buyExactlyOnce(id, cart, () -> {});
  }

  Purchase buyExactlyOnce(UUID id, int cart, Runnable afterWork) throws SQLException {
    return coordinator.run(
        Request.of(id, cart, PAYMENT),
        Purchase.class,
        instance -> {
          Purchase purchase =
              confirm(instance.connection("orders"), instance.connection("stock"), cart);
          afterWork.run();
          return purchase;
        });
  }

  /** Two-phase commit at its cheapest: with no log, so that a crash would leave it in doubt. */
  public Purchase buyInTwoPhases(UUID id, int cart) throws SQLException {
    try (Connection first = ordersPool.getConnection();
        Connection second = stockPool.getConnection()) {
      first.setAutoCommit(false);
      second.setAutoCommit(false);
      Purchase purchase = confirm(first, second, cart);
      for (String command : List.of("PREPARE TRANSACTION", "COMMIT PREPARED")) {
        for (Connection connection : List.of(first, second)) {
          try (Statement statement = connection.createStatement()) {
            statement.execute(command + " '" + id + "'");
          }
          connection.setAutoCommit(true);
        }
      }
      return purchase;
    }
  }

  private Purchase confirm(Connection toOrders, Connection toStock, int cart) {
    orders.connection = toOrders;
    stock.connection = toStock;
    BuyConfirm.Receipt receipt = buyConfirm.confirm(cart, PAYMENT, "AIR", 3);
    if (receipt.soldByItem().size() != SplitStore.LINES_PER_CART) {
      throw new IllegalStateException("Cart " + cart + " has been bought before, or never filled.");
    }
    return new Purchase(receipt.order(), name);
  }

  @Override
  public void close() {
    coordinator.close();
    ordersPool.close();
    stockPool.close();
  }
}
