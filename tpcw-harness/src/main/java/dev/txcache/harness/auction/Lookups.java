package dev.txcache.harness.auction;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.List;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.RowMapper;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;

/** The small reads that pages are made of, one query each. */
@Service
public class Lookups {
  public record Named(int id, String name) {}

  public record User(
      int id, String nickname, String name, String email, int rating, LocalDateTime since) {}

  /** An item is old once it has been moved to the table of old items. */
  public record Item(
      int id,
      String name,
      String description,
      double initialPrice,
      int quantity,
      double reservePrice,
      double buyNow,
      int bids,
      double maxBid,
      LocalDateTime starts,
      LocalDateTime ends,
      int seller,
      int category,
      boolean old) {}

  public record Bid(int user, int quantity, double bid, double maxBid, LocalDateTime date) {}

  public record Comment(int author, int item, int rating, LocalDateTime date, String text) {}

  /** A user's highest bid on an item, or the quantity that they bought. */
  public record Stake(int item, double amount, LocalDateTime date) {}

  private static final RowMapper<Named> NAMED =
      (row, number) -> new Named(row.getInt(1), row.getString(2));
  private static final RowMapper<Stake> STAKE =
      (row, number) -> new Stake(row.getInt(1), row.getDouble(2), time(row, 3));

  private final JdbcClient jdbc;

  Lookups(JdbcClient jdbc) {
    this.jdbc = jdbc;
  }

  @Cacheable(value = "categories", sync = true)
  public List<Named> categories() {
    return list("SELECT id, name FROM categories ORDER BY id", NAMED);
  }

  @Cacheable(value = "regions", sync = true)
  public List<Named> regions() {
    return list("SELECT id, name FROM regions ORDER BY id", NAMED);
  }

  /** Returns zero if there is no such user. */
  @Cacheable(value = "logins", sync = true)
  public int login(String nickname, String password) {
    return jdbc.sql("SELECT id FROM users WHERE nickname = ? AND password = ?")
        .params(nickname, password)
        .query(Integer.class)
        .optional()
        .orElse(0);
  }

  @Cacheable(value = "users", sync = true)
  public User user(int id) {
    return jdbc.sql(
            "SELECT nickname, firstname || ' ' || lastname, email, rating, creation_date FROM users WHERE id = ?")
        .param(id)
        .query(
            (row, number) ->
                new User(
                    id,
                    row.getString(1),
                    row.getString(2),
                    row.getString(3),
                    row.getInt(4),
                    time(row, 5)))
        .single();
  }

  @Cacheable(value = "items", sync = true)
  public Item item(int id) {
    return jdbc.sql(
            "SELECT *, false FROM items WHERE id = ? UNION ALL SELECT *, true FROM old_items WHERE id = ?")
        .params(id, id)
        .query(
            (row, number) ->
                new Item(
                    id,
                    row.getString(2),
                    row.getString(3),
                    row.getDouble(4),
                    row.getInt(5),
                    row.getDouble(6),
                    row.getDouble(7),
                    row.getInt(8),
                    row.getDouble(9),
                    time(row, 10),
                    time(row, 11),
                    row.getInt(12),
                    row.getInt(13),
                    row.getBoolean(14)))
        .single();
  }

  /** Returns the newest first. */
  @Cacheable(value = "bids", sync = true)
  public List<Bid> bids(int item) {
    return list(
        "SELECT user_id, qty, bid, max_bid, date FROM bids WHERE item_id = ? ORDER BY date DESC, id DESC",
        (row, number) ->
            new Bid(row.getInt(1), row.getInt(2), row.getDouble(3), row.getDouble(4), time(row, 5)),
        item);
  }

  @Cacheable(value = "comments", sync = true)
  public List<Comment> comments(int recipient) {
    return list(
        "SELECT from_user_id, item_id, rating, date, comment FROM comments WHERE to_user_id = ? ORDER BY id",
        (row, number) ->
            new Comment(
                row.getInt(1), row.getInt(2), row.getInt(3), time(row, 4), row.getString(5)),
        recipient);
  }

  @Cacheable(value = "idsInRegion", sync = true)
  public List<Integer> idsInRegion(int region, int category) {
    return list(
        "SELECT item_id FROM items_by_rc WHERE region = ? AND category = ? AND end_date >= localtimestamp ORDER BY 1",
        (row, number) -> row.getInt(1),
        region,
        category);
  }

  @Cacheable(value = "bidsBy", sync = true)
  public List<Stake> bidsBy(int user) {
    return list(
        "SELECT item_id, max(max_bid), max(date) FROM bids WHERE user_id = ? GROUP BY 1 ORDER BY 1",
        STAKE,
        user);
  }

  @Cacheable(value = "purchasesBy", sync = true)
  public List<Stake> purchasesBy(int user) {
    return list(
        "SELECT item_id, qty, date FROM buy_now WHERE buyer_id = ? ORDER BY id", STAKE, user);
  }

  @Cacheable(value = "salesBy", sync = true)
  public List<Pages.Listed> salesBy(int user) {
    return list(
        Pages.Listed.SELECT
            + "items WHERE seller = ? UNION ALL "
            + Pages.Listed.SELECT
            + "old_items WHERE seller = ? ORDER BY 1",
        Pages.Listed::read,
        user,
        user);
  }

  static LocalDateTime time(ResultSet row, int column) throws SQLException {
    return row.getObject(column, LocalDateTime.class);
  }

  private <T> List<T> list(String sql, RowMapper<T> mapper, Object... parameters) {
    return List.copyOf(jdbc.sql(sql).params(parameters).query(mapper).list());
  }
}
