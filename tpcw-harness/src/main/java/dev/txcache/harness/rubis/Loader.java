package dev.txcache.harness.rubis;

import static dev.txcache.harness.engine.Tables.row;

import dev.txcache.harness.auction.Auctions;
import dev.txcache.harness.auction.Trades;
import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Tables;
import java.io.IOException;
import java.sql.SQLException;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * Creates the RUBiS tables and fills them. A seed gives the same data, dated from when the process
 * began.
 */
final class Loader {
  /** The active items of each category in the original, which are scaled. */
  private static final int[] SHARES = {
    1374, 2691, 259, 2874, 538, 7521, 664, 586, 1077, 976, 2325, 1051, 1420, 170, 1069, 3029, 305,
    242, 3671, 825
  };

  private static final int ALL_SHARES = Arrays.stream(SHARES).sum();

  @SuppressWarnings("TimeInStaticInitializer") // every copy of the data must have the same dates
  private static final LocalDateTime START =
      LocalDateTime.now(ZoneId.systemDefault()).withNano(0).minusMinutes(1);

  private final Population population;
  private final Draws draw;

  // By item.
  private final int[] sellers;
  private final int[] prices;
  private final int[] bids;
  private final int[] highestBids;

  /** By user. */
  private final int[] ratings;

  Loader(Population population, long seed) {
    this.population = population;
    this.draw = new Draws(seed, -1);
    this.sellers = IntStream.rangeClosed(0, population.items()).map(item -> anyUser()).toArray();
    this.prices =
        IntStream.rangeClosed(0, population.items()).map(item -> draw.between(1, 5000)).toArray();
    this.bids = new int[sellers.length];
    this.highestBids = new int[sellers.length];
    this.ratings = new int[population.users() + 1];
  }

  void load(String url) throws IOException, SQLException {
    // Indexing is given as many steps as there are items.
    Progress progress =
        new Progress(
            "Loading the site",
            4L * population.items()
                + population.users()
                + Population.REGIONS
                + Population.CATEGORIES);
    try (Tables tables = new Tables(url, progress)) {
      tables.runScript(Loader.class, "tables.sql");
      tables.copy("regions", Population.REGIONS, id -> row(id, "Region " + id));
      tables.copy("categories", Population.CATEGORIES, id -> row(id, "Category " + id));
      tables.copy(
          "bids (user_id, item_id, qty, bid, max_bid, date)", population.items(), this::bidsOn);
      tables.copy(
          "comments (from_user_id, to_user_id, item_id, rating, date, comment)",
          population.items(),
          this::commentOn);
      tables.copy("users", population.users(), this::user);
      tables.copy(
          "old_items", population.oldItems(), id -> item(id, 1 + id % Population.CATEGORIES));
      tables.copy(
          "items",
          population.activeItems(),
          number -> item(population.oldItems() + number, drawCategory()));
      tables.runScript(Loader.class, "indexes.sql");
      tables.vacuum();
    }
    progress.advance(population.items());
  }

  private String bidsOn(int item) {
    StringBuilder rows = new StringBuilder();
    bids[item] = draw.between(0, 19);
    for (int number = 0; number < bids[item]; number++) {
      highestBids[item] = Math.max(highestBids[item], prices[item]) + draw.between(1, 10);
      rows.append(
          row(
              anyUser(),
              item,
              1,
              highestBids[item],
              highestBids[item],
              startOf(item).plusSeconds(number)));
    }
    return rows.toString();
  }

  private String commentOn(int item) {
    int rating = draw.oneOf(Population.RATINGS);
    ratings[sellers[item]] += rating;
    return row(anyUser(), sellers[item], item, rating, startOf(item), Population.text(draw, 2048));
  }

  private String user(int id) {
    Auctions.Login login = Population.login(id);
    return row(
        id,
        "Great" + id,
        "User" + id,
        login.nickname(),
        login.password(),
        login.nickname() + "@example.com",
        ratings[id],
        0,
        START.minusDays(60),
        1 + id % Population.REGIONS);
  }

  private String item(int id, int category) {
    Trades.NewItem item = Population.drawItem(draw, sellers[id], category, prices[id]);
    return row(
        id,
        item.name(),
        item.description(),
        item.price(),
        item.quantity(),
        item.reservePrice(),
        item.buyNow(),
        bids[id],
        highestBids[id],
        startOf(id),
        startOf(id).plusDays(item.days()),
        item.seller(),
        category);
  }

  private LocalDateTime startOf(int item) {
    return item > population.oldItems() ? START : START.minusDays(8 + item % 50);
  }

  private int drawCategory() {
    int category = 0;
    for (int left = draw.between(1, ALL_SHARES); left > 0; category++) {
      left -= SHARES[category];
    }
    return category;
  }

  private int anyUser() {
    return draw.between(1, population.users());
  }
}
