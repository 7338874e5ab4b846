package dev.txcache.harness.auction;

import org.springframework.context.ApplicationEventPublisher;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.stereotype.Service;
import org.springframework.transaction.annotation.Transactional;

/**
 * The five interactions that write. Each publishes what it was given as an event.
 *
 * <p>As in RUBiS, an auction that has just ended still takes bids and purchases. Refusing them
 * would spare work to whichever cache showed the stalest pages.
 */
@Service
@Transactional
public class Trades {
  public record NewUser(
      String firstName,
      String lastName,
      String nickname,
      String password,
      String email,
      String region) {}

  public record NewItem(
      int seller,
      int category,
      String name,
      String description,
      double price,
      int quantity,
      double reservePrice,
      double buyNow,
      int days) {}

  public record NewBid(int user, int item, int quantity, double bid, double maxBid) {}

  public record NewPurchase(int user, int item, int quantity) {}

  public record NewComment(int author, int recipient, int item, int rating, String text) {}

  /** An event: the item of this seller has been bid on or bought. */
  public record Changed(int item, int seller) {}

  private final JdbcClient jdbc;
  private final ApplicationEventPublisher events;

  Trades(JdbcClient jdbc, ApplicationEventPublisher events) {
    this.jdbc = jdbc;
    this.events = events;
  }

  public int register(NewUser user) {
    events.publishEvent(user);
    return jdbc.sql(
            """
            INSERT INTO users (firstname, lastname, nickname, password, email, rating, balance, creation_date, region)
            SELECT ?, ?, ?, ?, ?, 0, 0, now(), id FROM regions WHERE name = ?
            ON CONFLICT (nickname) DO NOTHING RETURNING id
            """)
        .params(
            user.firstName, user.lastName, user.nickname, user.password, user.email, user.region)
        .query(Integer.class)
        .optional()
        .orElse(0);
  }

  public int list(NewItem item) {
    events.publishEvent(item);
    return jdbc.sql(
            """
            WITH added AS (
              INSERT INTO items VALUES (DEFAULT, ?, ?, ?, ?, ?, ?, 0, 0, now(), now() + make_interval(days => ?), ?, ?)
              RETURNING id, seller, category, end_date)
            INSERT INTO items_by_rc SELECT added.id, region, category, end_date FROM added JOIN users ON users.id = seller
            RETURNING item_id
            """)
        .params(
            item.name,
            item.description,
            item.price,
            item.quantity,
            item.reservePrice,
            item.buyNow,
            item.days,
            item.seller,
            item.category)
        .query(Integer.class)
        .single();
  }

  public int bid(NewBid bid) {
    events.publishEvent(bid);
    jdbc.sql("INSERT INTO bids VALUES (DEFAULT, ?, ?, ?, ?, ?, now())")
        .params(bid.user, bid.item, bid.quantity, bid.bid, bid.maxBid)
        .update();
    return jdbc.sql(
            "UPDATE items SET nb_of_bids = nb_of_bids + 1, max_bid = greatest(max_bid, ?) WHERE id = ? RETURNING seller, nb_of_bids")
        .params(bid.maxBid, bid.item)
        .query(
            (row, number) -> {
              events.publishEvent(new Changed(bid.item, row.getInt(1)));
              return row.getInt(2);
            })
        .single();
  }

  public void buy(NewPurchase purchase) {
    events.publishEvent(purchase);
    jdbc.sql("INSERT INTO buy_now VALUES (DEFAULT, ?, ?, ?, now())")
        .params(purchase.user, purchase.item, purchase.quantity)
        .update();
    int seller =
        jdbc.sql(
                """
                WITH sold AS (
                  UPDATE items SET quantity = greatest(quantity - ?, 0),
                                   end_date = CASE WHEN quantity > ? THEN end_date ELSE least(end_date, localtimestamp) END
                  WHERE id = ? RETURNING id, seller, category, quantity, end_date),
                ended AS (
                  UPDATE items_by_rc listed SET end_date = sold.end_date FROM sold
                  WHERE quantity = 0 AND item_id = sold.id AND listed.category = (SELECT category FROM sold)
                    AND region = (SELECT region FROM sold JOIN users ON users.id = seller))
                SELECT seller FROM sold
                """)
            .params(purchase.quantity, purchase.quantity, purchase.item)
            .query(Integer.class)
            .single();
    events.publishEvent(new Changed(purchase.item, seller));
  }

  public void comment(NewComment comment) {
    events.publishEvent(comment);
    jdbc.sql("INSERT INTO comments VALUES (DEFAULT, ?, ?, ?, ?, now(), ?)")
        .params(comment.author, comment.recipient, comment.item, comment.rating, comment.text)
        .update();
    jdbc.sql("UPDATE users SET rating = rating + ? WHERE id = ?")
        .params(comment.rating, comment.recipient)
        .update();
  }
}
