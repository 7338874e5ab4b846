package dev.txcache.harness.bookstore;

import static java.util.Objects.requireNonNull;

import java.math.BigDecimal;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.jdbc.core.DataClassRowMapper;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Gives a cart to a customer, and prices it. */
@Service
public class BuyRequest {
  /** Has one of the two. */
  public record Buyer(Customers.@Nullable Login returning, Customers.@Nullable Newcomer newcomer) {}

  public record Account(
      int id,
      String userName,
      String firstName,
      String lastName,
      String address,
      BigDecimal discount) {}

  public record Quote(Account account, List<Carts.Line> lines, Totals totals) {}

  private static final RowMapper<Account> ACCOUNT = new DataClassRowMapper<>(Account.class);

  private final JdbcClient jdbc;
  private final Customers customers;

  BuyRequest(JdbcClient jdbc, Customers customers) {
    this.jdbc = jdbc;
    this.customers = customers;
  }

  @Transactional
  public Quote quote(Buyer buyer, int cart) {
    Account account =
        jdbc.sql(
                """
                SELECT c_id id, c_uname user_name, c_fname first_name, c_lname last_name, c_discount discount,
                       addr_street1 || ', ' || addr_city || ', ' || co_name address
                FROM customer JOIN address ON addr_id = c_addr_id JOIN country ON co_id = addr_co_id
                WHERE c_id = ?
                """)
            .param(
                buyer.returning == null
                    ? customers.register(requireNonNull(buyer.newcomer))
                    : customers.logIn(buyer.returning))
            .query(ACCOUNT)
            .single();
    List<Carts.Line> lines =
        jdbc.sql(
                """
                UPDATE shopping_cart_line line SET scl_cost = (SELECT i_cost FROM item WHERE i_id = scl_i_id)
                WHERE scl_sc_id = ? RETURNING *
                """)
            .param(cart)
            .query(Carts.LINE)
            .list();
    if (lines.isEmpty()) {
      throw new Refusal("The cart is empty.");
    }
    Totals totals =
        Totals.of(
            lines.stream()
                .map(line -> line.cost().multiply(BigDecimal.valueOf(line.quantity())))
                .reduce(BigDecimal.ZERO, BigDecimal::add),
            account.discount,
            lines.stream().mapToInt(Carts.Line::quantity).sum());
    jdbc.sql(
            """
            UPDATE shopping_cart SET (sc_c_id, sc_c_fname, sc_c_lname, sc_c_discount, sc_sub_total, sc_tax, sc_ship_cost, sc_total)
              = (?, ?, ?, ?, ?, ?, ?, ?)
            WHERE sc_id = ?
            """)
        .params(
            account.id,
            account.firstName,
            account.lastName,
            account.discount,
            totals.subtotal(),
            totals.tax(),
            totals.shipping(),
            totals.total(),
            cart)
        .update();
    return new Quote(account, lines, totals);
  }
}
