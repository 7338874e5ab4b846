package dev.txcache.failover;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.fasterxml.jackson.annotation.JsonIgnore;
import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.internal.protocol.BeanCall;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.RoundTrips;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.math.BigDecimal;
import java.nio.file.Files;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Types;
import java.time.Duration;
import java.time.LocalDate;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import javax.sql.rowset.serial.SerialBlob;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.util.PGobject;
import org.springframework.jdbc.datasource.SingleConnectionDataSource;

/** What a caller may pass and get back, when nothing crashes. */
class RequestTest {
  record Order(String customer, Set<String> items, Map<String, Integer> counts) {}

  record Receipt(
      UUID number,
      BigDecimal total,
      OffsetDateTime at,
      List<String> lines,
      Optional<String> note) {}

  record Deposit(int amount) {}

  record Withdrawal(int amount) {}

  record Open() {}

  record Close() {}

  record Envelope(Object content) {}

  static final class Start {}

  static final class Stop {}

  enum Light {
    ON
  }

  enum Alarm {
    ON
  }

  static final class Loop {
    final Loop self = this;
  }

  static final class Secret {
    @JsonIgnore final String word;

    Secret(String word) {
      this.word = word;
    }
  }

  private static Work<String, RuntimeException> sale(String buyer) {
    return Shop.sale("r", 0, buyer);
  }

  @EachStrategy
  void theSameIdWithOtherArgumentsOrSitesIsAConflict(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      Order order =
          new Order(
              "ann", new LinkedHashSet<>(List.of("x", "y")), new TreeMap<>(Map.of("x", 1, "y", 2)));
      Order reordered =
          new Order(
              "ann",
              new LinkedHashSet<>(List.of("y", "x")),
              new TreeMap<>(Map.of("x", 1, "y", 2)).descendingMap());
      assertThat(
              coordinator.run(Request.of("r", order, new Secret("s")), String.class, sale("first")))
          .isEqualTo("first");
      assertThat(
              coordinator.run(
                  Request.of("r", reordered, new Secret("s")), String.class, sale("second")))
          .isEqualTo("first");

      for (Request other :
          List.of(
              Request.of("r"),
              Request.of("r", order, new Secret("t")),
              Request.of("r", new Order("bob", order.items, order.counts), new Secret("s")),
              Request.of("r", order, new Secret("s")).at("a"))) {
        assertThatThrownBy(() -> coordinator.run(other, String.class, instance -> "other"))
            .isInstanceOf(RequestConflictException.class);
      }
      assertThatThrownBy(
              () ->
                  coordinator.run(
                      Request.of("r", order, new Secret("s")), Receipt.class, instance -> null))
          .isInstanceOf(UnreadableResultException.class)
          .hasMessageContainingAll("has committed", "Receipt");
      shop.assertSold("r,first");
    }
  }

  @Test
  void aPoolThatResetsNothingGetsItsIsolationLevelBack() throws SQLException {
    try (Database site = Servers.newSite(Strategy.STOCK);
        Connection only = site.connect();
        Coordinator coordinator =
            Coordinator.builder()
                .sweeps(false)
                .site("a", new SingleConnectionDataSource(only, true))
                .build()) {
      String during =
          coordinator.run(
              Request.of("r"),
              String.class,
              instance -> {
                instance.connection().setTransactionIsolation(Connection.TRANSACTION_SERIALIZABLE);
                return Sql.query(
                    instance.connection(), "SELECT current_setting('transaction_isolation')");
              });
      assertThat(during).isEqualTo("serializable");
      assertThat(only.getTransactionIsolation()).isEqualTo(Connection.TRANSACTION_READ_COMMITTED);
    }
  }

  @Test
  void argumentsOfAnotherClassAreAConflict() throws SQLException {
    try (Shop shop = new Shop(Strategy.STOCK);
        Coordinator coordinator = shop.builder().build()) {
      for (List<?> pair :
          List.<List<?>>of(
              List.of(new Deposit(5), new Withdrawal(5)),
              List.of(new Open(), new Close()),
              List.of(new Start(), new Stop()),
              List.of(Light.ON, Alarm.ON),
              List.of(new Envelope(new Deposit(5)), new Envelope(new Withdrawal(5))),
              List.of(Set.of(new Deposit(5)), Set.of(new Withdrawal(5))))) {
        UUID id = Request.newId();
        coordinator.run(Request.of(id, pair.get(0)), String.class, instance -> "first");
        assertThatThrownBy(
                () -> coordinator.run(Request.of(id, pair.get(1)), String.class, instance -> ""),
                "%s",
                pair)
            .isInstanceOf(RequestConflictException.class);
      }
    }
  }

  @SuppressWarnings("unchecked")
  private static <E extends Throwable> void throwUnchecked(Throwable thrown) throws E {
    throw (E) thrown;
  }

  @EachStrategy
  void aBareThrowableRollsBack(Strategy strategy) throws SQLException {
    Throwable bare = new Throwable("from another language");
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      Work<String, RuntimeException> work =
          instance -> {
            Shop.sell(instance.connection("a"), "r", 0, "half");
            throwUnchecked(bare);
            return "half";
          };
      assertThatThrownBy(() -> coordinator.run(Request.of("r"), String.class, work)).isSameAs(bare);
      shop.assertSold("");
      assertThat(coordinator.statistics().failed()).isEqualTo(1);
      Shop.buy(coordinator, "r", "whole");
      assertThat(coordinator.run(Request.of("r"), String.class, work)).isEqualTo("whole");
    }
  }

  @EachStrategy
  void theWorkCannotCommitBehindTheCoordinatorsBack(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      for (String sql : List.of("", "COMMIT", "BEGIN; END", "PREPARE TRANSACTION 'own'")) {
        assertThatThrownBy(
                () ->
                    coordinator.run(
                        Request.of("r").at("a"),
                        String.class,
                        instance -> {
                          Shop.sell(instance.connection(), "r", 0, "early");
                          try (var statement = instance.connection().createStatement()) {
                            statement.execute(sql);
                            statement.getConnection().commit();
                          }
                          return "early";
                        }))
            .isInstanceOf(SQLException.class);
        shop.assertSold("");
      }
      coordinator.run(
          Request.of("r"),
          String.class,
          instance -> {
            Sql.execute(
                instance.connection("a"),
                "SAVEPOINT s",
                "ROLLBACK TO s",
                "SET CONSTRAINTS ALL IMMEDIATE");
            return sale("last").run(instance);
          });
      shop.assertSold("r,last");
    }
  }

  @Test
  @Tag("slow")
  void aSiteKeepsItsIdsOnTheWayFromStockToSiblings() throws Exception {
    String manual = Files.readString(Cluster.CHECKOUT.resolve("docs/exactly-once.md"));
    int start = manual.indexOf("BEGIN;\nLOCK mip.outcome");
    String procedure = manual.substring(start, manual.indexOf("```", start));
    String expired = "00000000-0001-7000-8000-000000000000";
    try (Shop shop = new Shop(Strategy.SIBLINGS)) {
      List<Database> sites = List.of(shop.a, shop.b);
      for (Database site : sites) {
        site.execute(
            "DROP EXTENSION mip",
            Coordinator.stockSchema(),
            "SELECT mip.purge(now() - interval '1h', '{}', '{}')");
      }
      try (Coordinator before = shop.builder().build()) {
        Shop.buy(before, "old", "stock");
      }
      sites.forEach(site -> site.execute(procedure.replace("TO app", "TO CURRENT_USER")));
      try (Coordinator after = shop.builder().build()) {
        assertThat(Shop.buy(after, "old", "sibling")).isEqualTo("stock");
        assertThat(Shop.buy(after, "new", "sibling")).isEqualTo("sibling");
        assertThatThrownBy(() -> Shop.buy(after, expired, "sibling"))
            .isInstanceOf(RequestExpiredException.class);
      }
      assertThat(shop.a.query("SELECT mip.strategy()")).isEqualTo("siblings 2");
      shop.assertSold("new,sibling;old,stock");
    }
  }

  @Test
  @Tag("slow")
  void aConflictWithAPreparedInstanceLeavesItAlone() {
    try (Shop shop = new Shop(Strategy.SIBLINGS);
        Coordinator coordinator = shop.builder().build()) {
      Shop.Hung original = shop.hang("r", Step.AFTER_VOTE, "a");
      assertThatThrownBy(() -> coordinator.run(Request.of("r", 1), String.class, sale("other")))
          .isInstanceOf(RequestConflictException.class);
      assertThat(original.resume()).isEqualTo("original");
      shop.assertSold("r,original");
    }
  }

  @Test
  void aFingerprintKeepsItsStoredForm() {
    Request request =
        Request.of(
            "r", new Order("é", Set.of("b", "a"), Map.of("k", 1)), null, LocalDate.of(2026, 1, 2));
    // The SHA-256 of
    // a,b:[{"dev.txcache.failover.RequestTest$Order":
    // {"counts":[["k",1]],"customer":"<escaped>","items":["a","b"]}},null,"2026-01-02"]
    assertThat(request.fingerprint(List.of("a", "b")).text())
        .isEqualTo("1:4EFhXOpQooTHzYFzu1MFEUX0C0scQCr0vX8pZ-fWTN8");
    // That of a:["m()",[1]], and then that of the bean's name.
    assertThat(
            Request.of("r", new BeanCall("till", "m()", List.of(1), ""))
                .fingerprint(List.of("a"))
                .text())
        .isEqualTo(
            "2:i6Kv4u9_SwKWCW_t_mF3C8vm6R5xs6zuildImBP0h8U:pk6Y_xioMAnhXvW_cUciv_0KZp2cJwDPfM2e5iXcVzM");
  }

  @EachStrategy
  void idsAndResultsStayText(Strategy strategy) throws SQLException {
    String text = "'); DROP TABLE goods; -- \\ {fn x} ? $1 \"é😀:,";
    Receipt receipt =
        new Receipt(
            Request.newId(),
            new BigDecimal("1.50"),
            OffsetDateTime.parse("2026-01-02T03:04:05+06:00"),
            List.of(text, "\0\n"),
            Optional.empty());
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      shop.a.execute("ALTER DATABASE " + shop.a.name() + " SET standard_conforming_strings = off");
      for (String id : List.of(text, "é".repeat(56))) {
        assertThat(coordinator.run(Request.of(id), Receipt.class, instance -> receipt))
            .isEqualTo(receipt);
        assertThat(coordinator.run(Request.of(id), Receipt.class, instance -> null))
            .isEqualTo(receipt);
      }
      assertThat(coordinator.run(Request.of("null"), Void.class, instance -> null)).isNull();
      assertThat(coordinator.run(Request.of("null"), String.class, sale("second"))).isNull();
      shop.assertSold("");
    }
    for (String bad : List.of("", "x".repeat(113), "a\nb", "\uD83D")) {
      assertThatThrownBy(() -> Request.of(bad))
          .isInstanceOf(IllegalArgumentException.class)
          .hasMessageContaining("request id");
    }
    assertThatThrownBy(() -> Request.of("r", new Loop())).hasMessageContaining("plain data");
  }

  @EachStrategy
  void aFailureCommitsNothingAndIsNotRemembered(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      shop.b.execute("CREATE TABLE once (id int UNIQUE INITIALLY DEFERRED)");
      Map<String, Work<Object, Exception>> endings =
          Map.of(
              "sold out",
                  instance -> {
                    throw new IOException("sold out");
                  },
              "duplicate key",
                  instance ->
                      Sql.query(
                          instance.connection("b"), "INSERT INTO once VALUES (1), (1) RETURNING 1"),
              "Return to commit",
                  instance -> {
                    instance.connection("a").commit();
                    return null;
                  },
              "no site 'c'", instance -> instance.connection("c"),
              "can have 262144 bytes", instance -> "x".repeat(300_000),
              "must go to JSON and back", instance -> new Object(),
              "transaction is aborted",
                  instance ->
                      catchThrowable(() -> Sql.query(instance.connection("b"), "SELECT 1 / 0"))
                          == null);
      endings.forEach(
          (message, ending) -> {
            assertThatThrownBy(
                    () ->
                        coordinator.run(
                            Request.of("r"),
                            Object.class,
                            instance -> {
                              sale("failed").run(instance);
                              return ending.run(instance);
                            }))
                .isNotInstanceOf(OutcomeUnknownException.class)
                .hasMessageContaining(message);
            shop.assertSold("");
          });
      assertThat(Shop.buy(coordinator, "r", "last")).isEqualTo("last");
      assertThat(coordinator.statistics().failed()).isEqualTo(endings.size());
    }
  }

  @EachStrategy
  void anIdOlderThanTheRetentionIsRefused(Strategy strategy) throws SQLException {
    String dated = Request.newId().toString();
    String neverRun = Request.newId().toString();
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      Shop.buy(coordinator, dated, "first");
      Shop.buy(coordinator, "text", "first");
      Shop.Hung inDoubt = shop.hang("undone", Step.AFTER_COMMIT, "a");
      Sites sites =
          new Sites(
              Map.of("a", Servers.unpooled(shop.a.url()), "b", Servers.unpooled(shop.b.url())),
              Duration.ofSeconds(10));
      new Sweeper(sites, Duration.ofDays(1), Duration.ZERO, new RequestCounters()).sweep();

      assertThat(shop.a.query("SELECT request, result FROM mip.outcome ORDER BY 1"))
          .isEqualTo("text,null;undone,\"original\"");
      for (String id : List.of(dated, neverRun, "text")) {
        assertThatThrownBy(() -> Shop.buy(coordinator, id, "again"))
            .isInstanceOf(RequestExpiredException.class);
      }
      assertThat(Shop.buy(coordinator, "undone", "again")).isEqualTo("original");
      assertThat(inDoubt.resume()).isEqualTo("original");
      shop.assertSold(dated + ",first;text,first;undone,original");
      assertThat(Shop.buy(coordinator, Request.newId().toString(), "new")).isEqualTo("new");
    }
  }

  static Stream<?> siteLists() {
    return Servers.strategiesWith("a;b", "a");
  }

  @ParameterizedTest
  @MethodSource("siteLists")
  void aRequestTakesNoMoreRoundTripsThanItsStatementsAndAPlainCommit(
      Strategy strategy, String sites) throws SQLException {
    int roundTrips = sites.equals("a;b") ? 8 : strategy == Strategy.SIBLINGS ? 4 : 3;
    try (Shop shop = new Shop(strategy);
        HikariDataSource a = counted(shop.a);
        HikariDataSource b = counted(shop.b);
        Coordinator coordinator =
            Coordinator.builder().sweeps(false).site("a", a).site("b", b).build()) {
      List<Integer> counts = new ArrayList<>();
      for (int i = 0; i < 12; i++) {
        int before = RoundTrips.count();
        coordinator.run(
            Request.of("r" + i).at(sites.split(";", -1)),
            Void.class,
            instance -> {
              for (String site : sites.split(";", -1)) {
                Shop.sell(instance.connection(site), "r", 0, "buyer");
              }
              return null;
            });
        counts.add(RoundTrips.count() - before);
      }
      // The first asks what the sites are, and a pool may test a connection now and then.
      assertThat(Collections.min(counts)).isEqualTo(roundTrips);
    }
  }

  private static HikariDataSource counted(Database database) {
    HikariDataSource pool = database.pool(1);
    pool.addDataSourceProperty("socketFactory", RoundTrips.class.getName());
    return pool;
  }

  @EachStrategy
  void theFirstStatementBehavesAsAnyOther(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      AtomicReference<Connection> kept = new AtomicReference<>();
      coordinator.run(
          Request.of("r"),
          Void.class,
          instance -> {
            kept.set(instance.connection("a"));
            try (PreparedStatement update =
                    kept.get().prepareStatement("UPDATE goods SET sold = sold + ? WHERE id < ?;");
                PreparedStatement batch =
                    instance
                        .connection("b")
                        .prepareStatement("UPDATE goods SET sold = sold + ? WHERE id = 0")) {
              assertThat(update.getConnection()).isSameAs(kept.get());
              update.setInt(1, 5);
              update.setInt(2, 2);
              assertThat(update.executeUpdate()).isEqualTo(2);
              update.setInt(2, 1);
              assertThat(update.executeUpdate()).isEqualTo(1);

              assertThatThrownBy(() -> batch.setInt(2, 0))
                  .hasMessageContaining("2, number of columns: 1");
              batch.setInt(1, 3);
              batch.addBatch();
              batch.addBatch();
              assertThat(batch.executeBatch()).containsExactly(1, 1);
            }
            return null;
          });
      assertThat(shop.a.query("SELECT sold FROM goods WHERE sold > 0 ORDER BY id"))
          .isEqualTo("10;5");
      assertThat(shop.b.query("SELECT sum(sold) FROM goods")).isEqualTo("6");
      assertThatThrownBy(kept.get()::createStatement)
          .hasMessageContaining("closed when its instance ended");
    }
  }

  @EachStrategy
  void theFirstStatementKeepsItsParametersOptionsAndResults(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy);
        Coordinator coordinator = shop.builder().build()) {
      shop.a.execute("CREATE TYPE mood AS ENUM ('glad')");
      PGobject mood = new PGobject();
      mood.setType("mood");
      mood.setValue("glad");
      Work<Void, RuntimeException> work =
          instance -> {
            PreparedStatement query =
                instance.connection("a").prepareStatement("SELECT concat(?, ?::int, ?) FROM goods");
            query.setObject(1, mood);
            query.setNull(2, Types.INTEGER);
            query.setBytes(3, new byte[] {7});
            query.setMaxRows(1);
            // This fails if looking up the type has opened a transaction.
            query.getConnection().setTransactionIsolation(Connection.TRANSACTION_REPEATABLE_READ);
            ResultSet rows = query.executeQuery();
            assertThat(query.getMetaData().getColumnCount()).isEqualTo(1);
            assertThat(query.getResultSet()).isSameAs(rows);
            assertThat(rows.next() + rows.getString(1) + rows.next())
                .isEqualTo("trueglad\\x07false");
            assertThat(query.execute()).isTrue();
            assertThat(rows.isClosed()).isTrue();

            // On siblings, a large object that is written before mip.begin() makes that fail.
            PreparedStatement read = instance.connection("b").prepareStatement("SELECT lo_get(?)");
            read.setBlob(1, new SerialBlob(new byte[] {7}));
            assertThat(read.execute()).isTrue();
            return null;
          };
      coordinator.run(Request.of("r"), Void.class, work);
    }
  }

  @EachStrategy
  void aRoleNeedsOneGrantAndMayDefaultToRepeatableRead(Strategy strategy) throws SQLException {
    try (Shop shop = new Shop(strategy)) {
      shop.a.execute(
          "CREATE ROLE seller LOGIN PASSWORD 'seller'",
          "ALTER ROLE seller SET default_transaction_isolation = 'repeatable read'");
      try (Coordinator coordinator =
          Coordinator.builder()
              .sweeps(false)
              .site("a", Servers.unpooled(shop.a.as("seller").url()))
              .site("b", Servers.unpooled(shop.b.as("seller").url()))
              .build()) {
        String advice = catchThrowable(() -> Shop.buy(coordinator, "r", "first")).getMessage();
        for (Database site : List.of(shop.a, shop.b)) {
          site.execute(
              advice.substring(advice.indexOf("GRANT")), "GRANT ALL ON goods, ledger TO seller");
        }
        assertThat(Shop.buy(coordinator, "r", "second")).isEqualTo("second");
        assertThat(Shop.buy(coordinator, "r", "third")).isEqualTo("second");
        assertThatThrownBy(() -> shop.a.as("seller").execute("DELETE FROM mip.outcome"))
            .hasMessageContaining("permission denied");
      }
    }
  }

  private static void assertRefused(Database first, Database second, String advice) {
    try (Coordinator coordinator =
        Coordinator.builder()
            .sweeps(false)
            .site("a", Servers.unpooled(first.url()))
            .site("b", Servers.unpooled(second.url()))
            .build()) {
      assertThatThrownBy(() -> coordinator.run(Request.of("r"), String.class, instance -> "ran"))
          .hasMessageContainingAll("Site 'b'", advice);
    }
  }

  @Test
  @Tag("slow")
  void sitesWithDifferentStrategiesAreRefused() {
    try (Database stock = Servers.newSite(Strategy.STOCK);
        Database patched = Servers.newSite(Strategy.SIBLINGS)) {
      assertRefused(stock, patched, "different strategies");
    }
  }

  @Test
  void aSiteThatIsNotReadySaysWhy() {
    try (Database bare = Cluster.shared().newDatabase();
        Database stock = Servers.newSite(Strategy.STOCK)) {
      assertRefused(stock, bare, "failover schema");
      assertRefused(stock, stock, "same database as 'a'");
    }
    assertThatThrownBy(() -> Coordinator.builder().site("a,b", new PGSimpleDataSource()))
        .hasMessageContaining("site's name");
    assertThatThrownBy(() -> Coordinator.builder().retention(Duration.ZERO))
        .hasMessageContaining("retention must be");
    assertThatThrownBy(() -> Coordinator.builder().takeOverAfter(Duration.ZERO))
        .hasMessageContaining("take-over-after must be from 1ms");
    assertThatThrownBy(() -> Coordinator.builder().build())
        .hasMessageContaining("at least one site");
  }
}
