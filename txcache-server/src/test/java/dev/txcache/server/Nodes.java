package dev.txcache.server;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.SqlFunction;
import dev.txcache.Statistics;
import dev.txcache.TxCacheOptions;
import dev.txcache.testing.App;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Sql;
import dev.txcache.testing.TierNode;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.extension.AfterEachCallback;
import org.junit.jupiter.api.extension.ExtensionContext;

/** The application nodes of one test, each with a pool, a feed and a near cache of its own. */
final class Nodes implements AfterEachCallback {
  static final String[] ACCOUNTS = {
    "DROP TABLE IF EXISTS account",
    "CREATE TABLE account (id int PRIMARY KEY, balance int)",
    "INSERT INTO account SELECT id, 100 FROM generate_series(1, 5000) id",
    "ANALYZE account"
  };

  /** An application whose one cacheable function reads a balance. */
  static final class Node {
    final App app;
    final SqlFunction<Integer, String> balance;

    private Node(App app) {
      this.app = app;
      this.balance =
          app.cache.function(
              "balance",
              id -> Sql.query(app.source, "SELECT balance FROM account WHERE id = ?", id));
    }

    Statistics statistics() {
      return app.cache.statistics();
    }

    /** Returns the balance at present, and where it came from: near, shared or database. */
    String read(int id) throws SQLException {
      return App.NOW.get(() -> readAsItIs(id));
    }

    String readAsItIs(int id) throws SQLException {
      Statistics before = statistics();
      String value = balance.apply(id);
      Statistics after = statistics();
      return value
          + (after.sharedHits() > before.sharedHits()
              ? " shared"
              : after.hits() > before.hits() ? " near" : " database");
    }

    /** Reads from the database, and waits until the tier has the result. */
    void share(int id, String expected, List<? extends TierNode> tier) throws SQLException {
      long before = writes(tier);
      assertThat(read(id)).isEqualTo(expected + " database");
      Polls.soon().until(() -> writes(tier) > before);
    }
  }

  private final List<App> apps = new ArrayList<>();

  static long writes(List<? extends TierNode> tier) {
    return tier.stream().mapToLong(TierNode::writes).sum();
  }

  /** The time-out is long, so that a busy machine cannot turn a hit into a miss. */
  static TxCacheOptions sharing(String url) {
    return TxCacheOptions.defaults()
        .withSharedUrl(url)
        .withSharedBuild("test")
        .withSharedTimeout(Duration.ofSeconds(5));
  }

  Node start(Database database, String url) {
    return start(database, sharing(url));
  }

  Node start(Database database, TxCacheOptions options) {
    App app = new App(database, pool -> {}, options);
    apps.add(app);
    return new Node(app);
  }

  /** Commits so many changes to rows that no test reads, at a pace that feeds can follow. */
  static void churn(Database database, int batches, Runnable afterEach) {
    for (int batch = 0; batch < batches; batch++) {
      database.execute("UPDATE account SET balance = balance + 1 WHERE id BETWEEN 4001 AND 4060");
      afterEach.run();
    }
  }

  @Override
  public void afterEach(ExtensionContext context) {
    apps.forEach(App::close);
    apps.clear();
  }
}
