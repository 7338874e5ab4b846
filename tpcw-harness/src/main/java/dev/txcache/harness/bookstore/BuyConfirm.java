package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Turns a cart into a paid order. */
@Service
public class BuyConfirm {
  public static final int RESTOCK = 21;
  public static final List<String> SHIPPING =
      List.of("AIR", "UPS", "FEDEX", "SHIP", "COURIER", "MAIL");
  public static final List<String> CARDS =
      List.of("VISA", "MASTERCARD", "DISCOVER", "AMEX", "DINERS");

  public record Payment(String cardType, String cardNumber, String cardName) {}

  /** Without an address, it goes to the customer's. */
  public record Purchase(int cart, Payment payment, String shipping, @Nullable Address shipTo) {}

  /** The order, with the total sales of each of its items. Also published as an event. */
  public record Receipt(int order, int customer, BigDecimal total, Map<Integer, Long> soldByItem) {}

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
  public Receipt confirm(Purchase purchase) {
    Payment payment = purchase.payment;
    if (!SHIPPING.contains(purchase.shipping) || !CARDS.contains(payment.cardType)) {
      throw new Refusal("Choose one of the carriers and one of the cards.");
    } else if (!payment.cardNumber.matches("[0-9]{16}")) {
      throw new Refusal("The card number must be 16 digits.");
    }
    Refusal.unlessFits("name on the card", payment.cardName, 31);
    Receipt receipt = insertOrder(purchase);
    // In order of item, so that two buyers cannot deadlock.
    List<Line> lines =
        jdbc.sql(
                """
                WITH gone AS (DELETE FROM shopping_cart_line WHERE scl_sc_id = ? RETURNING *)
                SELECT scl_i_id, scl_qty FROM gone ORDER BY 1
                """)
            .param(purchase.cart)
            .query((row, number) -> new Line(row.getInt(1), row.getInt(2)))
            .list();
    if (lines.isEmpty()) {
      throw new Refusal("The cart is empty.");
    }
    Map<Integer, Long> sold = receipt.soldByItem;
    for (Line line : lines) {
      sold.put(line.item, sell(receipt.order, sold.size() + 1, line));
    }
    charge(receipt.order, payment);
    events.publishEvent(receipt);
    return receipt;
  }

  private Receipt insertOrder(Purchase purchase) {
    return jdbc.sql(
            """
            INSERT INTO orders (o_c_id, o_date, o_sub_total, o_tax, o_total, o_ship_type,
                                o_ship_date, o_bill_addr_id, o_ship_addr_id, o_status)
            SELECT c_id, now(), subtotal, tax, subtotal + tax + 3 + units, ?,
                   now() + make_interval(days => 1 + sc_id % 7), c_addr_id,
                   coalesce(nullif(?, 0), c_addr_id), 'PENDING'
            FROM shopping_cart JOIN customer ON c_id = sc_c_id,
                 LATERAL (SELECT round(sum(scl_cost * scl_qty) * (1 - c_discount), 2) subtotal, sum(scl_qty) units
                          FROM shopping_cart_line WHERE scl_sc_id = sc_id) totals,
                 round(subtotal * ?, 2) tax
            WHERE sc_id = ?
            RETURNING o_id, o_c_id, o_total
            """)
        .params(
            purchase.shipping,
            purchase.shipTo == null ? 0 : purchase.shipTo.findOrInsert(jdbc),
            Totals.TAX_RATE,
            purchase.cart)
        .query(
            (row, number) ->
                new Receipt(row.getInt(1), row.getInt(2), row.getBigDecimal(3), new HashMap<>()))
        .optional()
        .orElseThrow(() -> new Refusal("Check out before you pay."));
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
