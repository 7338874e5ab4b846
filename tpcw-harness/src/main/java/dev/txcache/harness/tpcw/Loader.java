package dev.txcache.harness.tpcw;

import static dev.txcache.harness.engine.Tables.row;

import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.bookstore.Catalog;
import dev.txcache.harness.bookstore.Customers;
import dev.txcache.harness.bookstore.Totals;
import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Tables;
import java.io.IOException;
import java.math.BigDecimal;
import java.sql.SQLException;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Creates the TPC-W tables and fills them. A seed gives the same data, dated from the day on which
 * the process began.
 */
public final class Loader {
  private static final List<String> BACKINGS =
      List.of("HARDBACK", "PAPERBACK", "USED", "AUDIO", "LIMITED-EDITION");
  private static final List<String> STATUSES =
      List.of("PROCESSING", "SHIPPED", "PENDING", "DENIED");
  private static final List<String> WORDS =
      List.of(
          ("A ABOVE AFTER AUTUMN BEYOND BRIDGE CITY DARK DAYS DREAM EMPTY EVERY FIELD FIRE FIRST GARDEN GLASS GOLDEN GUIDE"
                  + " HARBOUR HIDDEN HOUSE IN ISLAND JOURNEY KING LAST LETTERS LIGHT LITTLE LOST MOUNTAIN NIGHT NORTH OCEAN OF OLD"
                  + " PAPER QUIET RAIN RIVER ROAD SECRET SILVER SONG STONE STORY SUMMER THE TIME UNDER VOYAGE WATER WILD WINTER WORLD")
              .split(" ", -1));
  private static final List<String> PROSE =
      WORDS.stream().map(word -> word.toLowerCase(Locale.ROOT)).toList();
  private static final int DAYS_A_YEAR = 365;

  @SuppressWarnings("TimeInStaticInitializer") // every copy of the data must have the same dates
  private static final LocalDate TODAY = LocalDate.now(ZoneId.systemDefault());

  private final Scale scale;
  private final Draws draw;
  private final long[] sold;

  /** For each order, in cents. */
  private final int[] totals;

  private final int[] copies;

  private Loader(Scale scale, long seed) {
    this.scale = scale;
    this.draw = new Draws(seed, -1);
    this.sold = new long[scale.items() + 1];
    this.totals = new int[scale.orders() + 1];
    this.copies = new int[scale.orders() + 1];
  }

  public static void load(String url, Scale scale, long seed) throws IOException, SQLException {
    new Loader(scale, seed).load(url, true);
  }

  public static void loadWithoutIndexes(String url, Scale scale, long seed)
      throws IOException, SQLException {
    new Loader(scale, seed).load(url, false);
  }

  private void load(String url, boolean indexes) throws IOException, SQLException {
    // Indexing is given as many steps as there are customers.
    long rows = 3L * scale.orders() + scale.addresses() + 2L * scale.customers();
    Progress progress =
        new Progress("Loading the store", rows + scale.items() + scale.authors() + Scale.COUNTRIES);
    try (Tables tables = new Tables(url, progress)) {
      tables.runScript(Loader.class, "tables.sql");
      tables.copy("country", Scale.COUNTRIES, this::country);
      tables.copy("address", scale.addresses(), this::address);
      tables.copy("customer", scale.customers(), this::customer);
      tables.copy("author", scale.authors(), this::author);
      tables.copy("order_line", scale.orders(), this::orderLines);
      tables.copy("orders", scale.orders(), this::order);
      tables.copy("cc_xacts", scale.orders(), this::payment);
      tables.copy("item", scale.items(), this::item);
      if (indexes) {
        tables.runScript(Loader.class, "indexes.sql");
        tables.vacuum();
      }
    }
    progress.advance(scale.customers());
  }

  private String country(int id) {
    return row(id, "Country " + id, draw.hundredths(10, 10_000), draw.letters(4, 18));
  }

  private String address(int id) {
    return row(
        id,
        draw.letters(15, 40),
        draw.letters(15, 40),
        draw.letters(4, 30),
        draw.letters(2, 20),
        draw.letters(5, 10),
        draw.between(1, Scale.COUNTRIES));
  }

  private String customer(int id) {
    String name = Customers.syllables(id, 0);
    LocalDate since = daysAgo(1, 2 * DAYS_A_YEAR);
    return row(
        id,
        name,
        name.toLowerCase(Locale.ROOT),
        draw.letters(8, 15),
        draw.letters(8, 15),
        draw.between(1, scale.addresses()),
        draw.digits(draw.between(9, 16)),
        name + "@example.com",
        since,
        since,
        TODAY.atStartOfDay(),
        TODAY.atStartOfDay().plusHours(2),
        draw.hundredths(0, 50),
        0,
        draw.hundredths(0, 99_999),
        daysAgo(18 * DAYS_A_YEAR, 100 * DAYS_A_YEAR),
        draw.letters(100, 500));
  }

  private String author(int id) {
    String surname =
        searchWord(id, scale.surnames())
            + (draw.between(1, 4) == 1 ? draw.letters(1, 6).toUpperCase(Locale.ROOT) : "");
    return row(
        id,
        draw.letters(3, 20),
        surname,
        draw.letters(1, 20),
        daysAgo(30 * DAYS_A_YEAR, 200 * DAYS_A_YEAR),
        draw.letters(125, 500));
  }

  private String order(int id) {
    LocalDateTime date = daysAgo(1, 60).atStartOfDay().plusSeconds(draw.between(0, 86_399));
    Totals cost = Totals.of(draw.hundredths(1000, 999_999), BigDecimal.ZERO, copies[id]);
    totals[id] = cost.total().unscaledValue().intValueExact();
    return row(
        id,
        draw.between(1, scale.customers()),
        date,
        cost.subtotal(),
        cost.tax(),
        cost.total(),
        draw.oneOf(BuyConfirm.SHIPPING),
        date.plusDays(draw.between(0, 7)),
        draw.between(1, scale.addresses()),
        draw.between(1, scale.addresses()),
        draw.oneOf(STATUSES));
  }

  private String orderLines(int order) {
    StringBuilder lines = new StringBuilder();
    for (int line = draw.between(1, 5); line > 0; line--) {
      int item = draw.between(1, scale.items());
      int quantity = draw.between(1, 300);
      sold[item] += quantity;
      copies[order] += quantity;
      lines.append(row(order, line, item, quantity, draw.hundredths(0, 3), draw.letters(20, 100)));
    }
    return lines.toString();
  }

  private String payment(int order) {
    return row(
        order,
        draw.oneOf(BuyConfirm.CARDS),
        draw.digits(16),
        draw.letters(14, 30),
        TODAY.plusDays(draw.between(10, 730)),
        draw.letters(15, 15),
        BigDecimal.valueOf(totals[order], 2),
        daysAgo(1, 60).atStartOfDay(),
        draw.between(1, Scale.COUNTRIES));
  }

  private String item(int id) {
    String title = title(searchWord(id, scale.titleWords()));
    int author = id <= scale.authors() ? id : draw.between(1, scale.authors());
    LocalDate published =
        daysAgo(0, (int) ChronoUnit.DAYS.between(LocalDate.of(1930, 1, 1), TODAY));
    String related =
        IntStream.generate(() -> draw.between(1, scale.items()))
            .distinct()
            .limit(5)
            .mapToObj(Integer::toString)
            .collect(Collectors.joining("\t"));
    BigDecimal price = draw.hundredths(100, 99_999);
    return row(
        id,
        title,
        author,
        published,
        draw.letters(14, 60),
        draw.oneOf(Catalog.SUBJECTS),
        draw.prose(PROSE, 100, 500),
        related,
        "thumb_" + id + ".gif",
        "image_" + id + ".gif",
        price,
        price.multiply(draw.hundredths(50, 100)),
        published.plusDays(draw.between(1, 30)),
        Ledger.openingStock(id, sold[id]),
        draw.digits(13),
        draw.between(20, 9999),
        draw.oneOf(BACKINGS),
        draw.hundredths(1, 9999) + "x" + draw.hundredths(1, 9999) + "x" + draw.hundredths(1, 9999));
  }

  /** The search word opens about a quarter of the titles, and a quarter fuse with the next word. */
  private String title(String word) {
    StringBuilder title = new StringBuilder();
    for (int before = draw.between(0, 3); before > 0; before--) {
      title.append(draw.oneOf(WORDS)).append(' ');
    }
    title.append(word).append(draw.percent(25) ? "" : " ").append(draw.oneOf(WORDS));
    for (int length = draw.between(35, 52); title.length() < length; ) {
      title.append(' ').append(draw.oneOf(WORDS));
    }
    return title.toString();
  }

  /** Each of the first words is used at least once. */
  private String searchWord(int id, int words) {
    return Customers.syllables(id <= words ? id : draw.between(1, words), 7);
  }

  private LocalDate daysAgo(int fewest, int most) {
    return TODAY.minusDays(draw.between(fewest, most));
  }
}
