package dev.txcache.harness.bookstore;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.List;
import org.springframework.beans.factory.annotation.Autowired;
import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Revises a book, and relates it to what its buyers have lately bought. */
@Service
public class AdminConfirm {
  private static final int RELATED = 5;
  private static final BigDecimal HIGHEST_COST = new BigDecimal("9999.99");

  public record Revision(int item, BigDecimal cost, String image, String thumbnail) {}

  /** Also published as an event. */
  public record Revised(
      int item, String title, String author, BigDecimal cost, List<Integer> related) {}

  private final JdbcClient orders;
  private final JdbcClient stock;
  private final ApplicationEventPublisher events;

  @Autowired
  AdminConfirm(JdbcClient jdbc, ApplicationEventPublisher events) {
    this(jdbc, jdbc, events);
  }

  /** For a store whose stock is in a database of its own. */
  public AdminConfirm(JdbcClient orders, JdbcClient stock, ApplicationEventPublisher events) {
    this.orders = orders;
    this.stock = stock;
    this.events = events;
  }

  @Transactional
  public Revised revise(Revision revision) {
    if (revision.cost == null
        || revision.cost.compareTo(BigDecimal.ONE) < 0
        || revision.cost.compareTo(HIGHEST_COST) > 0) {
      throw new Refusal("The price must be from 1.00 to " + HIGHEST_COST + ".");
    }
    List<Integer> related = related(revision.item);
    Revised revised =
        stock
            .sql(
                """
                UPDATE item SET (i_cost, i_image, i_thumbnail, i_pub_date) = (?, ?, ?, current_date),
                  (i_related1, i_related2, i_related3, i_related4, i_related5) = (?, ?, ?, ?, ?)
                FROM author WHERE a_id = i_a_id AND i_id = ?
                RETURNING i_title, a_fname || ' ' || a_lname, i_cost
                """)
            .params(
                revision.cost,
                Refusal.unlessFits("image", revision.image, 40),
                Refusal.unlessFits("thumbnail", revision.thumbnail, 40))
            .params(related)
            .param(revision.item)
            .query(
                (row, number) ->
                    new Revised(
                        revision.item,
                        row.getString(1),
                        row.getString(2),
                        row.getBigDecimal(3),
                        related))
            .optional()
            .orElseThrow(() -> new Refusal("There is no book " + revision.item + "."));
    events.publishEvent(revised);
    return revised;
  }

  private List<Integer> related(int item) {
    List<Integer> related =
        new ArrayList<>(
            orders
                .sql(
                    """
                    WITH latest AS (SELECT o_id, o_c_id FROM orders ORDER BY o_date DESC LIMIT 10000)
                    SELECT ol_i_id FROM latest JOIN order_line ON ol_o_id = o_id
                    WHERE ol_i_id <> ? AND o_c_id = ANY (ARRAY(
                      SELECT o_c_id FROM latest JOIN order_line ON ol_o_id = o_id WHERE ol_i_id = ?))
                    GROUP BY 1 ORDER BY sum(ol_qty) DESC, 1 LIMIT 5
                    """)
                .params(item, item)
                .query(Integer.class)
                .list());
    int items = stock.sql("SELECT max(i_id) FROM item").query(Integer.class).single();
    // TPC-W fills a short list with the ids that follow its last, and an empty one in steps of 7.
    int step = related.isEmpty() ? 7 : 1;
    for (int next = related.isEmpty() ? item : related.get(related.size() - 1);
        related.size() < RELATED; ) {
      next = Math.floorMod(next + step - 1, items) + 1;
      if (!related.contains(next)) {
        related.add(next);
      }
    }
    return related;
  }
}
