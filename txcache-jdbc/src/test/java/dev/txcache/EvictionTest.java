package dev.txcache;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.reason.Reason;
import dev.txcache.testing.App;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Relay;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.ds.PGSimpleDataSource;

/** Evictions of results that another service has a part in, on two nodes. */
class EvictionTest {
  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 0 v");

  private final App second = new App(app.database);

  /** What the other service answers. */
  private final AtomicInteger rate = new AtomicInteger(1);

  private final Node here = new Node(app, Duration.ofHours(1));
  private final Node there = new Node(second, Duration.ofHours(1));

  private final class Node {
    final Engine engine;
    final CachedFunction callee;

    Node(App on, Duration maxAge) {
      try {
        engine = on.source.unwrap(Engine.class);
      } catch (SQLException e) {
        throw new AssertionError(e);
      }
      callee = engine.newFunction("rate", "rates", maxAge, Origin.of(getClass(), "rate"));
    }

    String get(String key, SqlSupplier<?> afterRemoteRead) throws SQLException {
      return (String)
          engine.call(
              callee,
              new Object[] {key},
              new Body<SQLException>() {
                @Override
                public Object run() throws SQLException {
                  String read = rate.toString();
                  afterRemoteRead.get();
                  return read;
                }

                @Override
                public long[] evictionTags() {
                  return Tags.ofEntry("rates", key.getBytes(UTF_8));
                }
              });
    }

    String get(String key) throws SQLException {
      return get(key, () -> null);
    }

    String hit(String key) throws SQLException {
      return TxCacheAssertions.assertHit(() -> get(key));
    }

    void evict(String key, boolean immediately) {
      engine.evict(Tags.ofEviction("rates", key.getBytes(UTF_8)), immediately);
    }
  }

  @AfterEach
  void closeSecond() {
    second.close();
  }

  private App appWith(Consumer<HikariDataSource> setUp, String feedUrl) {
    PGSimpleDataSource feed = new PGSimpleDataSource();
    feed.setUrl(feedUrl);
    feed.setApplicationName("txcache-feed");
    return new App(app.database, setUp, TxCacheOptions.defaults().withFeedDataSource(feed));
  }

  @ParameterizedTest
  @CsvSource({"true, PT1H", "false, PT1H", "true, PT0S", "false, PT0S"})
  void oneDuringAFillDropsItAndTheFillsAroundIt(boolean byThisNode, Duration maxAge)
      throws SQLException {
    Node filler = new Node(app, maxAge);
    SqlSupplier<String> query = () -> Sql.query(app.source, "SELECT v FROM t");
    AtomicReference<SqlSupplier<?>> meanwhile =
        new AtomicReference<>(
            () -> {
              rate.set(2);
              Thread evicting = new Thread(() -> (byThisNode ? here : there).evict("k", true));
              evicting.start();
              Polls.soon().until(() -> !evicting.isAlive());
              return query.get();
            });
    Probe outer = app.probe(() -> filler.get("k", meanwhile.getAndSet(query)));
    outer.misses("1").loads("2");
    assertThat(filler.hit("k")).isEqualTo("2");
    assertThat(app.cache.statistics().uncacheable()).containsEntry(Reason.EVICTED.withFix(), 2L);
  }

  @Test
  void oneJustBeforeAFillDoesNotDropIt() throws SQLException {
    for (int round = 0; round < 10; round++) {
      try (Connection writer = app.source.getConnection()) {
        writer.setAutoCommit(false);
        Sql.execute(writer, "UPDATE t SET v = v + 1");
        here.evict("k" + round, round % 2 == 0);
        writer.commit();
      }
      Node plain = new Node(app, Duration.ZERO);
      plain.get("k" + round, () -> Sql.query(app.source, "SELECT v FROM t"));
      plain.hit("k" + round);
    }
  }

  @Test
  void oneNeedsNothingOfThePool() throws SQLException {
    app.pool.setMaximumPoolSize(1);
    assertThat(here.get("k") + there.get("k") + there.get("other")).isEqualTo("111");
    try (Connection only = app.pool.getConnection()) {
      rate.set(2);
      here.evict("k", true);
      assertThat(here.get("k") + App.NOW.get(() -> there.get("k"))).isEqualTo("22");
      assertThat(here.hit("k") + there.hit("other")).isEqualTo("21");
      assertThat(only.isClosed()).isFalse();
    }
  }

  @ParameterizedTest
  @CsvSource({"true, false, 2", "false, false, 1", "false, true, 2"})
  void onlyAnImmediateOneOutlastsARollback(boolean immediately, boolean commits, String expected)
      throws SQLException {
    assertThat(here.get("k") + there.get("k")).isEqualTo("11");
    rate.set(2);
    try (Connection writer = app.source.getConnection()) {
      writer.setAutoCommit(false);
      Sql.execute(writer, "UPDATE t SET v = 1");
      here.evict("k", immediately);
      if (commits) {
        writer.commit();
      }
      writer.rollback();
    }
    assertThat(here.get("k")).isEqualTo(App.NOW.get(() -> there.get("k"))).isEqualTo(expected);
  }

  @Test
  void oneHoldsForReadersOfOlderSnapshots() throws SQLException {
    assertThat(here.get("k") + here.get("stale")).isEqualTo("11");
    rate.set(2);
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
      Sql.query(connection, "SELECT v FROM t");
      assertThat(here.hit("k")).isEqualTo("1");
      here.evict("k", true);
      assertThat(here.get("k")).isEqualTo("2");
    }
    here.evict("stale", true);
    assertThat(Freshness.staleness(Duration.ofMinutes(1)).get(() -> here.get("stale")))
        .isEqualTo("2");
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 5000})
  void thoseMadeWhileTheDatabaseIsOutOfReachArriveLater(int count) throws Exception {
    try (Relay relay = new Relay(app.database);
        App cut = appWith(pool -> pool.setMaximumPoolSize(1), relay.url())) {
      Node node = new Node(cut, Duration.ofHours(1));
      Probe unrelated = second.probe("SELECT v FROM t").loads("0");
      assertThat(node.get("k0") + there.get("k0") + there.get("other")).isEqualTo("111");
      try (Connection reader = cut.readOnly();
          Connection only = cut.pool.getConnection()) {
        assertThat(node.hit("k0")).isEqualTo("1");
        relay.cutFeed(false);
        rate.set(2);
        for (int i = 0; i < count; i++) {
          node.evict("k" + i, true);
        }
        assertThat(node.get("k0")).isEqualTo("2");
        reader.commit();
        assertThat(App.NOW.get(() -> there.hit("k0"))).isEqualTo("1");

        relay.mendFeed();
        Polls.soon().until(() -> there.get("k0").equals("2"));
        assertThat(there.get("other")).isEqualTo(count == 1 ? "1" : "2");
        unrelated.hits("0");
        Polls.soon().untilAsserted(() -> assertThat(node.hit("k0")).isEqualTo("2"));
        assertThat(only.isClosed()).isFalse();
      }
    }
  }

  @Test
  void aNodeWhoseFeedIsRefusedSendsThemThroughItsPool() throws Exception {
    app.database.execute("CREATE ROLE lacks_the_feed LOGIN PASSWORD 'lacks_the_feed'");
    try (App refused = appWith(pool -> {}, app.database.as("lacks_the_feed").url())) {
      assertThat(refused.cache.problem()).isPresent();
      assertThat(there.get("k")).isEqualTo("1");
      rate.set(2);
      new Node(refused, Duration.ofHours(1)).evict("k", true);
      Polls.soon().until(() -> there.get("k").equals("2"));
    }
  }
}
