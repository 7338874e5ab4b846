package dev.txcache.harness.bookstore;

import java.util.Map;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Makes the cart that a purchase empties. */
@Service
public class ShoppingCart {
  private final JdbcClient jdbc;

  ShoppingCart(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  /** Returns the id of a new cart with these quantities of items. */
  @Transactional
  public int fill(int customer, Map<Integer, Integer> quantities) {
    int cart =
        jdbc.sql(
                """
                INSERT INTO shopping_cart (sc_c_id, sc_date, sc_c_fname, sc_c_lname, sc_c_discount)
                SELECT c_id, now(), c_fname, c_lname, c_discount FROM customer WHERE c_id = ?
                RETURNING sc_id
                """)
            .param(customer)
            .query(Integer.class)
            .single();
    quantities.forEach(
        (item, quantity) ->
            jdbc.sql(
                    """
                    INSERT INTO shopping_cart_line
                    SELECT ?, i_id, ?, i_cost, i_srp, i_title, i_backing FROM item WHERE i_id = ?
                    """)
                .params(cart, quantity, item)
                .update());
    return cart;
  }
}
