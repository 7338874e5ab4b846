package dev.txcache.harness.rubis;

import dev.txcache.harness.auction.Auctions;
import dev.txcache.harness.auction.Trades;
import dev.txcache.harness.engine.Draws;
import java.util.List;
import java.util.stream.Stream;

/** The size of an auction site. Old items have the first ids, and active ones the rest. */
public record Population(int activeItems, int oldItems, int users) {
  public static final Population TOY = new Population(1_000, 200, 2_000);
  public static final Population IN_MEMORY = new Population(35_000, 50_000, 160_000);
  public static final Population DISK_BOUND = new Population(225_000, 1_000_000, 1_350_000);

  static final int REGIONS = 62;
  static final int CATEGORIES = 20;
  static final List<Integer> RATINGS = List.of(-5, -3, 0, 3, 5);

  private static final List<String> WORDS = words();

  private static List<String> words() {
    Draws draw = new Draws(0, 0);
    return Stream.generate(() -> draw.letters(2, 10)).limit(5000).toList();
  }

  static Auctions.Login login(int user) {
    return new Auctions.Login("user" + user, "password" + user);
  }

  static String text(Draws draw, int longest) {
    return draw.prose(WORDS, 1, longest);
  }

  static Trades.NewItem drawItem(Draws draw, int seller, int category, int price) {
    int reserve = draw.percent(40) ? price + draw.between(0, 999) : 0;
    int buyNow = draw.percent(10) ? price + reserve + draw.between(0, 999) : 0;
    int quantity = draw.percent(80) ? 1 : draw.between(1, 10);
    return new Trades.NewItem(
        seller,
        category,
        "Item " + text(draw, 60),
        text(draw, 8192),
        price,
        quantity,
        reserve,
        buyNow,
        draw.between(1, 7));
  }

  int items() {
    return oldItems + activeItems;
  }
}
