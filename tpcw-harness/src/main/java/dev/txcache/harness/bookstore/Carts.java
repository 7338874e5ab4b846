package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.util.List;
import java.util.Map;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Keeps shopping carts in the database. */
@Service
public class Carts {
  public static final int MOST_COPIES = 20;
  private static final int MOST_LINES = 100;

  /**
   * What to do to a cart.
   *
   * @param cart zero for a new one
   * @param add an item of which to add a copy, or zero
   * @param quantities new ones by item, of which zero removes the line
   */
  public record Change(int cart, int add, Map<Integer, Integer> quantities) {}

  public record Line(int item, String title, String backing, BigDecimal cost, int quantity) {}

  public record Cart(int id, List<Line> lines) {}

  static final RowMapper<Line> LINE =
      (row, number) ->
          new Line(
              row.getInt("scl_i_id"),
              row.getString("scl_title"),
              row.getString("scl_backing"),
              row.getBigDecimal("scl_cost"),
              row.getInt("scl_qty"));

  private final JdbcClient jdbc;

  Carts(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  /** As TPC-W prescribes, a cart that would be empty gets a book related to the promoted one. */
  @Transactional
  public Cart change(Change change, int promoted) {
    int cart =
        (change.cart == 0
                ? jdbc.sql("INSERT INTO shopping_cart (sc_date) VALUES (now()) RETURNING sc_id")
                : jdbc.sql(
                        "UPDATE shopping_cart SET sc_date = now() WHERE sc_id = ? RETURNING sc_id")
                    .param(change.cart))
            .query(Integer.class)
            .single();
    if (change.add != 0 && add(cart, "?", change.add).isEmpty()) {
      throw new Refusal("There is no book " + change.add + ".");
    }
    change.quantities.forEach((item, quantity) -> set(cart, item, quantity));
    List<Line> lines =
        jdbc.sql("SELECT * FROM shopping_cart_line WHERE scl_sc_id = ? ORDER BY scl_i_id")
            .param(cart)
            .query(LINE)
            .list();
    if (lines.size() > MOST_LINES) {
      throw new Refusal("A cart holds at most " + MOST_LINES + " different books.");
    }
    return new Cart(
        cart,
        lines.isEmpty()
            ? add(cart, "(SELECT i_related1 FROM item WHERE i_id = ?)", promoted)
            : lines);
  }

  private List<Line> add(int cart, String itemSql, int parameter) {
    return jdbc.sql(
            """
            INSERT INTO shopping_cart_line AS line
            SELECT ?, i_id, 1, i_cost, i_srp, i_title, i_backing FROM item WHERE i_id = %s
            ON CONFLICT (scl_sc_id, scl_i_id) DO UPDATE SET scl_qty = least(line.scl_qty + 1, ?)
            RETURNING *
            """
                .formatted(itemSql))
        .params(cart, parameter, MOST_COPIES)
        .query(LINE)
        .list();
  }

  private void set(int cart, int item, int quantity) {
    if (quantity < 0 || quantity > MOST_COPIES) {
      throw new Refusal("A quantity must be from 0 to " + MOST_COPIES + ".");
    } else if (quantity == 0) {
      jdbc.sql("DELETE FROM shopping_cart_line WHERE scl_sc_id = ? AND scl_i_id = ?")
          .params(cart, item)
          .update();
    } else {
      jdbc.sql("UPDATE shopping_cart_line SET scl_qty = ? WHERE scl_sc_id = ? AND scl_i_id = ?")
          .params(quantity, cart, item)
          .update();
    }
  }
}
