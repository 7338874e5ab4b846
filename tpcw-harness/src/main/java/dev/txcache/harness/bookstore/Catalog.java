package dev.txcache.harness.bookstore;

import dev.txcache.Staleness;
import java.math.BigDecimal;
import java.time.LocalDate;
import java.util.List;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.DataClassRowMapper;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

/** Every cached read of the store. Nothing here says when a result ends. */
@Service
public class Catalog {
  static final String BOOKS = "books";
  static final String SALES = "sales";
  static final String BEST_SELLERS = "bestSellers";

  public record Book(
      int id,
      String title,
      String author,
      String subject,
      String description,
      String publisher,
      LocalDate published,
      String image,
      BigDecimal price,
      BigDecimal cost,
      String isbn,
      int stock) {}

  public record Listed(int id, String title, String author) {}

  public record Promoted(int id, String thumbnail) {}

  /** A page that lists the books of one subject. */
  public record ListPage(List<Listed> books, List<Promoted> promotions) {}

  private static final RowMapper<Book> BOOK = new DataClassRowMapper<>(Book.class);
  private static final RowMapper<Listed> LISTED =
      (row, number) -> new Listed(row.getInt(1), row.getString(2), row.getString(3));

  private final JdbcClient jdbc;

  Catalog(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable("customerNames")
  public String customerName(int customer) {
    return jdbc.sql("SELECT c_fname || ' ' || c_lname FROM customer WHERE c_id = ?")
        .param(customer)
        .query(String.class)
        .single();
  }

  @Cacheable("promotions")
  public List<Promoted> promotions(int item) {
    return List.copyOf(
        jdbc.sql(
                """
                SELECT r.i_id, r.i_thumbnail
                FROM item i JOIN item r
                  ON r.i_id IN (i.i_related1, i.i_related2, i.i_related3, i.i_related4, i.i_related5)
                WHERE i.i_id = ? ORDER BY r.i_id
                """)
            .param(item)
            .query((row, number) -> new Promoted(row.getInt(1), row.getString(2)))
            .list());
  }

  @Cacheable(BOOKS)
  public Book book(int item) {
    return jdbc.sql(
            """
            SELECT i_id id, i_title title, a_fname || ' ' || a_lname author, i_subject subject,
                   i_desc description, i_publisher publisher, i_pub_date published, i_image image,
                   i_srp price, i_cost AS cost, i_isbn isbn, i_stock stock
            FROM item JOIN author ON a_id = i_a_id WHERE i_id = ?
            """)
        .param(item)
        .query(BOOK)
        .single();
  }

  @Cacheable(SALES)
  public long sold(int item) {
    return jdbc.sql("SELECT coalesce(sum(ol_qty), 0) FROM order_line WHERE ol_i_id = ?")
        .param(item)
        .query(Long.class)
        .single();
  }

  @Cacheable("newProducts")
  public List<Listed> newProducts(String subject) {
    return List.copyOf(
        jdbc.sql(
                """
                SELECT i_id, i_title, a_fname || ' ' || a_lname
                FROM item JOIN author ON a_id = i_a_id
                WHERE i_subject = ? ORDER BY i_pub_date DESC, i_title LIMIT 50
                """)
            .param(subject)
            .query(LISTED)
            .list());
  }

  /** Every order changes this list, and TPC-W lets it be 30 seconds old. */
  @Cacheable(BEST_SELLERS)
  @Staleness("30s")
  public List<Listed> bestSellers(String subject) {
    return List.copyOf(
        jdbc.sql(
                """
                SELECT i_id, i_title, a_fname || ' ' || a_lname
                FROM (SELECT o_id FROM orders ORDER BY o_date DESC LIMIT 3333) latest
                JOIN order_line ON ol_o_id = o_id
                JOIN item ON i_id = ol_i_id
                JOIN author ON a_id = i_a_id
                WHERE i_subject = ?
                GROUP BY i_id, a_id ORDER BY sum(ol_qty) DESC, i_id LIMIT 50
                """)
            .param(subject)
            .query(LISTED)
            .list());
  }
}
