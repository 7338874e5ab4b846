package dev.txcache.harness.auction;

import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.util.Comparator;
import java.util.List;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/** Whole pages, cached around the look-ups that they are made of. */
@Service
public class Pages {
  public static final int LENGTH = 20;

  /** The caches whose queries ask what is unexpired, and so read the clock. */
  public static final List<String> READ_THE_CLOCK =
      List.of("categoryPages", "regionPages", "idsInRegion");

  public record Listed(int id, String name, double price, int bids, LocalDateTime ends) {
    static final String SELECT =
        "SELECT id, name, greatest(initial_price, max_bid), nb_of_bids, end_date FROM ";

    static Listed read(ResultSet row, int number) throws SQLException {
      return new Listed(
          row.getInt(1), row.getString(2), row.getDouble(3), row.getInt(4), Lookups.time(row, 5));
    }

    static Listed of(Lookups.Item item) {
      return new Listed(
          item.id(),
          item.name(),
          Math.max(item.initialPrice(), item.maxBid()),
          item.bids(),
          item.ends());
    }
  }

  /**
   * The bids are counted from their own table. The price is that of the lowest bid that is winning.
   */
  public record ItemPage(Lookups.Item item, String seller, int bids, double price) {}

  /** The authors' nicknames are in the order of the comments. */
  public record UserPage(Lookups.User user, List<Lookups.Comment> comments, List<String> authors) {}

  /** The bidders' nicknames are in the order of the bids. */
  public record HistoryPage(Listed item, List<Lookups.Bid> bids, List<String> bidders) {}

  /** Asks a user to buy an item, or for a comment on the user. */
  public record FormPage(Lookups.Item item, Lookups.User user) {}

  private final JdbcClient jdbc;
  private final Lookups lookups;

  Pages(JdbcClient jdbc, Lookups lookups) {
    this.jdbc = jdbc;
    this.lookups = lookups;
  }

  @Cacheable(value = "categoryPages", sync = true)
  public List<Listed> inCategory(int category, int page) {
    return List.copyOf(
        jdbc.sql(
                Listed.SELECT
                    + "items WHERE category = ? AND end_date >= localtimestamp ORDER BY id OFFSET ? LIMIT "
                    + LENGTH)
            .params(category, page * LENGTH)
            .query(Listed::read)
            .list());
  }

  @Cacheable(value = "regionPages", sync = true)
  @Transactional(readOnly = true)
  public List<Listed> inRegion(int region, int category, int page) {
    return List.copyOf(
        lookups.idsInRegion(region, category).stream()
            .skip((long) page * LENGTH)
            .limit(LENGTH)
            .map(id -> Listed.of(lookups.item(id)))
            .toList());
  }

  @Cacheable(value = "itemPages", sync = true)
  @Transactional(readOnly = true)
  public ItemPage item(int id) {
    Lookups.Item item = lookups.item(id);
    List<Lookups.Bid> bids = item.bids() == 0 ? List.of() : lookups.bids(id);
    double price =
        bids.stream()
            .map(Lookups.Bid::maxBid)
            .sorted(Comparator.reverseOrder())
            .limit(Math.max(1, item.quantity()))
            .min(Double::compare)
            .orElse(item.initialPrice());
    return new ItemPage(item, nickname(item.seller()), bids.size(), price);
  }

  @Cacheable(value = "userPages", sync = true)
  @Transactional(readOnly = true)
  public UserPage user(int id) {
    Lookups.User user = lookups.user(id);
    List<Lookups.Comment> comments = lookups.comments(id);
    return new UserPage(
        user,
        comments,
        List.copyOf(comments.stream().map(comment -> nickname(comment.author())).toList()));
  }

  @Cacheable(value = "historyPages", sync = true)
  @Transactional(readOnly = true)
  public HistoryPage history(int id) {
    Listed item = Listed.of(lookups.item(id));
    List<Lookups.Bid> bids = lookups.bids(id);
    return new HistoryPage(
        item, bids, List.copyOf(bids.stream().map(bid -> nickname(bid.user())).toList()));
  }

  @Cacheable(value = "formPages", sync = true)
  @Transactional(readOnly = true)
  public FormPage form(int item, int user) {
    return new FormPage(lookups.item(item), lookups.user(user));
  }

  private String nickname(int user) {
    return lookups.user(user).nickname();
  }
}
