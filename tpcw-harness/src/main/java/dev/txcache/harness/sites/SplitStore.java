package dev.txcache.harness.sites;

import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.engine.Waiting;
import dev.txcache.harness.tpcw.Scale;
import dev.txcache.harness.tpcw.Tpcw;
import java.io.IOException;
import java.sql.SQLException;
import java.util.List;
import java.util.stream.Stream;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/** The bookstore with its orders in one database and its stock in another. */
public record SplitStore(String ordersUrl, String stockUrl, int items, int firstOrders) {
  public static final int LINES_PER_CART = 2;

  /** A prime, which spreads consecutive numbers over customers and items. */
  static final long STRIDE = 7919;

  /** Loads both sites, without the cache's extension, and runs the set-up at each. */
  public static SplitStore create(Server orders, Server stock, Tpcw tpcw, int carts, String setUp)
      throws IOException, SQLException {
    String stockUrl = stock.copyOf(tpcw);
    Sql.execute(stockUrl, setUp);
    SplitStore whole = unsplit(orders, tpcw, carts, setUp);
    Sql.execute(whole.ordersUrl, "DROP TABLE item");
    return new SplitStore(whole.ordersUrl, stockUrl, whole.items, whole.firstOrders);
  }

  /** Does the same with orders and stock at one site. */
  public static SplitStore unsplit(Server server, Tpcw tpcw, int carts, String setUp)
      throws IOException, SQLException {
    Scale scale = tpcw.scale();
    String url = server.copyOf(tpcw);
    Sql.execute(
        url,
        setUp,
        "INSERT INTO shopping_cart (sc_id, sc_c_id) SELECT id, 1 + id * %d::int8 %% %d FROM generate_series(1, %d) id"
            .formatted(STRIDE, scale.customers(), carts),
        """
        INSERT INTO shopping_cart_line SELECT sc_id, i_id, 1, i_cost, i_srp, i_title, i_backing
        FROM shopping_cart, generate_series(1, %1$d) line, item WHERE i_id = 1 + (sc_id * %1$d + line) * %2$d::int8 %% %3$d
        """
            .formatted(LINES_PER_CART, STRIDE, scale.items()),
        "VACUUM ANALYZE");
    return new SplitStore(url, url, scale.items(), scale.orders());
  }

  public boolean isOneSite() {
    return ordersUrl.equals(stockUrl);
  }

  /** Takes the orders back to those that were loaded. */
  public void forgetPurchases() throws SQLException {
    Sql.execute(
        ordersUrl,
        "DELETE FROM order_line WHERE ol_o_id > " + firstOrders,
        "DELETE FROM orders WHERE o_id > " + firstOrders,
        "VACUUM FULL ANALYZE orders, order_line",
        "VACUUM orders, order_line");
  }

  /** Returns how many sessions the two sites have had to end. */
  public long sessionsEnded() {
    return Stream.of(ordersUrl, stockUrl)
        .mapToLong(
            url ->
                Sql.query(
                    url,
                    Long.class,
                    "SELECT sessions_killed FROM pg_stat_database WHERE datname = current_database()"))
        .sum();
  }

  /**
   * Returns the WAL syncs of both servers, once every other session has ended and reported its own.
   */
  public long walSyncs() throws Exception {
    long syncs = 0;
    for (String url : List.of(ordersUrl, stockUrl)) {
      JdbcClient jdbc = JdbcClient.create(new DriverManagerDataSource(url));
      Waiting.until(
          "the sessions to end",
          () ->
              jdbc.sql(
                          "SELECT count(*) FROM pg_stat_activity WHERE backend_type = 'client backend'")
                      .query(Integer.class)
                      .single()
                  == 1);
      boolean is18 = jdbc.sql("SHOW server_version_num").query(Integer.class).single() >= 180_000;
      syncs +=
          jdbc.sql(
                  is18
                      ? "SELECT sum(fsyncs) FROM pg_stat_io WHERE object = 'wal'"
                      : "SELECT wal_sync FROM pg_stat_wal")
              .query(Long.class)
              .single();
    }
    return syncs;
  }
}
