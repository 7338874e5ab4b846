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

/** Reads books and lists of books. Nothing here says when a result ends. */
@Service
public class Catalog {
  public static final List<String> SUBJECTS =
      List.of(
          ("ARTS BIOGRAPHIES BUSINESS CHILDREN COMPUTERS COOKING HEALTH HISTORY HOME HUMOR"
                  + " LITERATURE MYSTERY NON-FICTION PARENTING POLITICS REFERENCE RELIGION ROMANCE"
                  + " SELF-HELP SCIENCE-NATURE SCIENCE-FICTION SPORTS YOUTH TRAVEL")
              .split(" ", -1));

  /** Makes a search by title a hundred times cheaper. */
  public static final String WORD_INDEX =
      "CREATE INDEX ON item USING gin (to_tsvector('simple', i_title))";

  public record Book(
      int id,
      String title,
      String author,
      String subject,
      String description,
      String publisher,
      LocalDate published,
      String image,
      String thumbnail,
      BigDecimal price,
      BigDecimal cost,
      String isbn,
      int pages,
      String backing,
      int stock) {}

  public record Listed(int id, String title, String author) {}

  public record Promoted(int id, String thumbnail) {}

  private static final RowMapper<Book> BOOK = new DataClassRowMapper<>(Book.class);
  private static final String LISTED =
      "SELECT i_id, i_title, a_fname || ' ' || a_lname FROM item JOIN author ON a_id = i_a_id\n";

  private final JdbcClient jdbc;

  Catalog(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable(value = "promotions", sync = true)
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

  @Cacheable(value = "books", sync = true)
  public Book book(int item) {
    return jdbc.sql(
            """
            SELECT i_id id, i_title title, a_fname || ' ' || a_lname author, i_subject subject,
                   i_desc description, i_publisher publisher, i_pub_date published, i_image image,
                   i_thumbnail thumbnail, i_srp price, i_cost AS cost, i_isbn isbn, i_page pages,
                   i_backing backing, i_stock stock
            FROM item JOIN author ON a_id = i_a_id WHERE i_id = ?
            """)
        .param(item)
        .query(BOOK)
        .optional()
        .orElseThrow(() -> new Refusal("There is no book " + item + "."));
  }

  @Cacheable(value = "sales", sync = true)
  public long sold(int item) {
    return jdbc.sql("SELECT coalesce(sum(ol_qty), 0) FROM order_line WHERE ol_i_id = ?")
        .param(item)
        .query(Long.class)
        .single();
  }

  /** TPC-W lets this list be 30 seconds old. */
  @Cacheable(value = "newProducts", sync = true)
  @Staleness("30s")
  public List<Listed> newProducts(String subject) {
    return firstOfSubject("i_pub_date DESC, i_title, i_id", subject);
  }

  /** Every order changes this list, and TPC-W lets it be 30 seconds old. */
  @Cacheable(value = "bestSellers", sync = true)
  @Staleness("30s")
  public List<Listed> bestSellers(String subject) {
    return list(
        LISTED
            + """
        JOIN (SELECT ol_i_id, sum(ol_qty) sold
              FROM (SELECT o_id FROM orders ORDER BY o_date DESC LIMIT 3333) latest
              JOIN order_line ON ol_o_id = o_id JOIN item ON i_id = ol_i_id
              WHERE i_subject = ? GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 50) best ON ol_i_id = i_id
        ORDER BY sold DESC, i_id
        """,
        subject);
  }

  @Cacheable(value = "bySubject", sync = true)
  public List<Listed> bySubject(String subject) {
    return firstOfSubject("i_title, i_id", subject);
  }

  /** A range, unlike LIKE, uses the index whatever its parameter is. */
  @Cacheable(value = "byAuthor", sync = true)
  public List<Listed> byAuthor(String start) {
    return list(
        LISTED + "WHERE a_lname >= ? AND a_lname < ? ORDER BY i_title, i_id LIMIT 50",
        start,
        start + "Z".repeat(20));
  }

  /**
   * No index that TPC-W lists finds a word inside a title, so this reads the whole of the titles'
   * index, and the cheapest test comes first. The last test is there for {@link #WORD_INDEX}.
   */
  @Cacheable(value = "byTitle", sync = true)
  public List<Listed> byTitle(String start) {
    String word = start.replaceFirst("(?s)[^A-Z0-9].*", "");
    return list(
        LISTED
            + """
        WHERE i_title = ANY (ARRAY(
          SELECT i_title FROM item
          WHERE strpos(i_title, ?) > 0 AND strpos(' ' || i_title, ?) > 0
            AND to_tsvector('simple', i_title) @@ to_tsquery('simple', ?)))
        ORDER BY i_title, i_id LIMIT 50
        """,
        start,
        " " + start,
        word.isEmpty() ? "" : word + ":*");
  }

  /** Only the books that make the list are joined with their authors. */
  private List<Listed> firstOfSubject(String order, String subject) {
    return list(
        """
        SELECT i_id, i_title, a_fname || ' ' || a_lname
        FROM (SELECT * FROM item WHERE i_subject = ? ORDER BY %1$s LIMIT 50) first
        JOIN author ON a_id = i_a_id ORDER BY %1$s
        """
            .formatted(order),
        subject);
  }

  private List<Listed> list(String sql, Object... parameters) {
    return List.copyOf(
        jdbc.sql(sql)
            .params(parameters)
            .query((row, number) -> new Listed(row.getInt(1), row.getString(2), row.getString(3)))
            .list());
  }
}
