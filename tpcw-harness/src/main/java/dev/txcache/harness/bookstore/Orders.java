package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.time.LocalDateTime;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.DataClassRowMapper;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

/** Reads past orders. */
@Service
public class Orders {
  public record Order(
      int id,
      LocalDateTime placed,
      String status,
      String shipping,
      BigDecimal subtotal,
      BigDecimal tax,
      BigDecimal total,
      String billedTo,
      String shippedTo,
      String card,
      String authorisation,
      BigDecimal charged) {}

  public record Line(int item, String title, String publisher, int quantity, BigDecimal discount) {}

  private static final RowMapper<Order> ORDER = new DataClassRowMapper<>(Order.class);
  private static final RowMapper<Line> LINE = new DataClassRowMapper<>(Line.class);

  private final JdbcClient jdbc;

  Orders(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable(value = "latestOrders", sync = true)
  public @Nullable Order latest(int customer) {
    return jdbc.sql(
            """
            SELECT o_id id, o_date placed, o_status status, o_ship_type shipping, o_sub_total subtotal,
                   o_tax tax, o_total total, cx_type card, cx_auth_id authorisation, cx_xact_amt charged,
                   (SELECT addr_street1 || ', ' || addr_city || ', ' || co_name
                    FROM address JOIN country ON co_id = addr_co_id WHERE addr_id = o_bill_addr_id) billed_to,
                   (SELECT addr_street1 || ', ' || addr_city || ', ' || co_name
                    FROM address JOIN country ON co_id = addr_co_id WHERE addr_id = o_ship_addr_id) shipped_to
            FROM orders JOIN cc_xacts ON cx_o_id = o_id
            WHERE o_c_id = ? ORDER BY o_date DESC, o_id DESC LIMIT 1
            """)
        .param(customer)
        .query(ORDER)
        .optional()
        .orElse(null);
  }

  @Cacheable(value = "orderLines", sync = true)
  public List<Line> lines(int order) {
    return List.copyOf(
        jdbc.sql(
                """
                SELECT i_id item, i_title title, i_publisher publisher, ol_qty quantity, ol_discount discount
                FROM order_line JOIN item ON i_id = ol_i_id WHERE ol_o_id = ? ORDER BY ol_id
                """)
            .param(order)
            .query(LINE)
            .list());
  }
}
