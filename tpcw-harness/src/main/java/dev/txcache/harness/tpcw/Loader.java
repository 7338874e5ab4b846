package dev.txcache.harness.tpcw;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.harness.bookstore.BuyConfirm;
import dev.txcache.harness.engine.Progress;
import java.io.IOException;
import java.io.OutputStream;
import java.math.BigDecimal;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.temporal.ChronoUnit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.postgresql.PGConnection;
import org.postgresql.copy.PGCopyOutputStream;
import org.springframework.core.io.ClassPathResource;
import org.springframework.jdbc.datasource.init.ScriptUtils;

/** Creates the TPC-W tables and fills them, the same on every run but for today's date. */
public final class Loader {
  private static final List<String> BACKINGS =
      List.of("HARDBACK", "PAPERBACK", "USED", "AUDIO", "LIMITED-EDITION");
  private static final List<String> STATUSES =
      List.of("PROCESSING", "SHIPPED", "PENDING", "DENIED");
  private static final int DAYS_A_YEAR = 365;

  private final Connection connection;
  private final Scale scale;
  private final Draws draw = new Draws(1);
  private final LocalDate today = LocalDate.now(ZoneId.systemDefault());
  private final Progress progress;
  private final long[] sold;

  private Loader(Connection connection, Scale scale) {
    this.connection = connection;
    this.scale = scale;
    this.sold = new long[scale.items() + 1];
    // Indexing is given as many steps as there are customers.
    long rows = 3L * scale.orders() + scale.addresses() + 2L * scale.customers();
    this.progress =
        new Progress("Loading the store", rows + scale.items() + scale.authors() + Scale.COUNTRIES);
  }

  public static void load(String url, Scale scale) throws IOException, SQLException {
    try (Connection connection = DriverManager.getConnection(url)) {
      new Loader(connection, scale).load();
    }
  }

  private void load() throws IOException, SQLException {
    ScriptUtils.executeSqlScript(connection, new ClassPathResource("tables.sql", Loader.class));
    copy("country", Scale.COUNTRIES, this::country);
    copy("address", scale.addresses(), this::address);
    copy("customer", scale.customers(), this::customer);
    copy("author", scale.authors(), this::author);
    copy("orders", scale.orders(), this::order);
    copy("order_line", scale.orders(), this::orderLines);
    copy("cc_xacts", scale.orders(), this::payment);
    copy("item", scale.items(), this::item);
    ScriptUtils.executeSqlScript(connection, new ClassPathResource("indexes.sql", Loader.class));
    try (Statement statement = connection.createStatement()) {
      statement.execute("VACUUM ANALYZE");
    }
    progress.advance(scale.customers());
  }

  private void copy(String table, int count, IntFunction<String> rows)
      throws IOException, SQLException {
    try (OutputStream out =
        new PGCopyOutputStream(
            connection.unwrap(PGConnection.class), "COPY " + table + " FROM STDIN")) {
      for (int id = 1; id <= count; id++) {
        out.write(rows.apply(id).getBytes(UTF_8));
        progress.advance(1);
      }
    }
  }

  /** No generated text holds a tab, a line break or a backslash. */
  private static String row(Object... values) {
    return Arrays.stream(values).map(String::valueOf).collect(Collectors.joining("\t", "", "\n"));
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
    String name = Draws.syllables(id, 0);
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
        today.atStartOfDay(),
        today.atStartOfDay().plusHours(2),
        draw.hundredths(0, 50),
        0,
        draw.hundredths(0, 99_999),
        daysAgo(18 * DAYS_A_YEAR, 100 * DAYS_A_YEAR),
        draw.letters(100, 500));
  }

  private String author(int id) {
    String surname =
        searchWord(id, scale.items() / 10) + (draw.between(1, 4) == 1 ? draw.letters(1, 6) : "");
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
    BigDecimal subtotal = draw.hundredths(1000, 999_999);
    BigDecimal tax = subtotal.multiply(BuyConfirm.TAX_RATE);
    return row(
        id,
        draw.between(1, scale.customers()),
        date,
        subtotal,
        tax,
        subtotal.add(tax),
        draw.oneOf(Draws.SHIPPING),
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
      lines.append(row(order, line, item, quantity, draw.hundredths(0, 3), draw.letters(20, 100)));
    }
    return lines.toString();
  }

  private String payment(int order) {
    return row(
        order,
        draw.oneOf(Draws.CARDS),
        draw.digits(16),
        draw.letters(14, 30),
        today.plusDays(draw.between(10, 730)),
        draw.letters(15, 15),
        draw.hundredths(1000, 999_999),
        daysAgo(1, 60).atStartOfDay(),
        draw.between(1, Scale.COUNTRIES));
  }

  private String item(int id) {
    String title =
        draw.letters(3, 20) + " " + searchWord(id, scale.items() / 5) + " " + draw.letters(12, 24);
    int author = id <= scale.authors() ? id : draw.between(1, scale.authors());
    LocalDate published =
        daysAgo(0, (int) ChronoUnit.DAYS.between(LocalDate.of(1930, 1, 1), today));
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
        draw.oneOf(Draws.SUBJECTS),
        draw.letters(100, 500),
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

  /** Each of the first words is used at least once. */
  private String searchWord(int id, int words) {
    return Draws.syllables(id <= words ? id : draw.between(1, words), 7);
  }

  private LocalDate daysAgo(int fewest, int most) {
    return today.minusDays(draw.between(fewest, most));
  }
}
