package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Turns a cart into a paid order. */
@Service
public class BuyConfirm {
  public static final int RESTOCK = 21;
  public static final BigDecimal TAX_RATE = new BigDecimal("0.0825");

  public record Payment(String cardType, String cardNumber, String cardName) {}

  /** The order, with the total sales of each of its items. Also published as an event. */
  public record Receipt(int order, Map<Integer, Long> soldByItem) {}

  private record Line(int item, int quantity) {}

  private final JdbcClient jdbc;
  private final JdbcClient stock;
  private final ApplicationEventPublisher events;

  @Autowired
  BuyConfirm(JdbcClient jdbc, ApplicationEventPublisher events) {
    this(jdbc, jdbc, events);
  }

  /** For a store whose stock is in a database of its own. */
  public BuyConfirm(JdbcClient jdbc, JdbcClient stock, ApplicationEventPublisher events) {
    this.jdbc = jdbc;
    this.stock = stock;
    this.events = events;
  }

  @Transactional
  public Receipt confirm(int cart, Payment payment, String shipping, int daysToShip) {
    int order = insertOrder(cart, shipping, daysToShip);
    // In order of item, so that two buyers cannot deadlock.
    List<Line> lines =
        jdbc.sql(
                """
                WITH gone AS (DELETE FROM shopping_cart_line WHERE scl_sc_id = ? RETURNING *)
                SELECT scl_i_id, scl_qty FROM gone ORDER BY 1
                """)
            .param(cart)
            .query((row, number) -> new Line(row.getInt(1), row.getInt(2)))
            .list();
    Map<Integer, Long> sold = new HashMap<>();
    for (Line line : lines) {
      sold.put(line.item, sell(order, sold.size() + 1, line));
    }
    charge(order, payment);

    Receipt receipt = new Receipt(order, sold);
    events.publishEvent(receipt);
    return receipt;
  }

  private int insertOrder(int cart, String shipping, int daysToShip) {
    return jdbc.sql(
            """
            INSERT INTO orders (o_c_id, o_date, o_sub_total, o_tax, o_total, o_ship_type,
                                o_ship_date, o_bill_addr_id, o_ship_addr_id, o_status)
            SELECT c_id, now(), subtotal, subtotal * :tax, subtotal * (1 + :tax) + 3 + units,
                   :shipping, now() + make_interval(days => :days), c_addr_id, c_addr_id, 'PENDING'
            FROM shopping_cart JOIN customer ON c_id = sc_c_id,
                 LATERAL (SELECT sum(scl_cost * scl_qty) * (1 - c_discount) subtotal, sum(scl_qty) units
                          FROM shopping_cart_line WHERE scl_sc_id = sc_id) totals
            WHERE sc_id = :cart
            RETURNING o_id
            """)
        .params(Map.of("cart", cart, "shipping", shipping, "days", daysToShip, "tax", TAX_RATE))
        .query(Integer.class)
        .single();
  }

  /** Returns the item's sales, this line's included. */
  private long sell(int order, int number, Line line) {
    stock
        .sql(
            """
            UPDATE item SET i_stock = i_stock - ? + CASE WHEN i_stock - ? < 10 THEN ? ELSE 0 END
            WHERE i_id = ?
            """)
        .params(line.quantity, line.quantity, RESTOCK, line.item)
        .update();
    return jdbc.sql(
            """
            INSERT INTO order_line AS added
            SELECT o_id, ?, ?, ?, c_discount, '' FROM orders JOIN customer ON c_id = o_c_id WHERE o_id = ?
            RETURNING ol_qty + (SELECT coalesce(sum(ol_qty), 0) FROM order_line WHERE ol_i_id = added.ol_i_id)
            """)
        .params(number, line.item, line.quantity, order)
        .query(Long.class)
        .single();
  }

  private void charge(int order, Payment payment) {
    jdbc.sql(
            """
            INSERT INTO cc_xacts
            SELECT o_id, ?, ?::numeric, ?, current_date + 365, lpad(o_id::text, 15, '0'), o_total, now(), addr_co_id
            FROM orders JOIN address ON addr_id = o_ship_addr_id WHERE o_id = ?
            """)
        .params(payment.cardType, payment.cardNumber, payment.cardName, order)
        .update();
  }
}
