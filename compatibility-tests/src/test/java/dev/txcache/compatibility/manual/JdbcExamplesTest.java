package dev.txcache.compatibility.manual;

import static dev.txcache.TxCacheAssertions.assertHit;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.CacheableFunction;
import dev.txcache.Freshness;
import dev.txcache.SqlFunction;
import dev.txcache.Staleness;
import dev.txcache.TxCache;
import dev.txcache.TxCacheDataSource;
import dev.txcache.compatibility.Apps;
import dev.txcache.testing.App;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** The examples of docs/jdbc.md. */
class JdbcExamplesTest {
  @RegisterExtension
  final App app =
      App.with("CREATE TABLE account AS SELECT i id, 100 balance FROM generate_series(1, 2) i");

  static int readBalance(DataSource source, int id) throws SQLException {
    try (Connection connection = source.getConnection();
        PreparedStatement query =
            connection.prepareStatement("SELECT balance FROM account WHERE id = ?")) {
      query.setInt(1, id);
      ResultSet row = query.executeQuery();
      return row.next() ? row.getInt(1) : 0;
    }
  }

  interface Accounts {
    @CacheableFunction
    @Staleness("30s")
    int balance(int id) throws SQLException;
  }

  @Test
  void functionsTransactionsAndFreshness() throws SQLException {
    DataSource pool = app.pool;

    TxCacheDataSource source = new TxCacheDataSource(pool);
    TxCache cache = source.cache();
    SqlFunction<Integer, Integer> balance =
        cache.function("balance", id -> readBalance(source, id));

    int total;
    try (Connection connection = source.getConnection()) {
      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      total = balance.apply(1) + balance.apply(2);
      connection.commit();
    }

    assertThat(total).isEqualTo(200);
    assertHit(() -> balance.apply(1));
    app.database.execute("UPDATE account SET balance = 5");

    int exact = Freshness.staleness(Duration.ZERO).get(() -> balance.apply(1));

    String token = cache.token(); // after a commit
    int asNew = Freshness.atLeast(token).get(() -> balance.apply(1)); // in any process

    Accounts accounts = cache.proxy(Accounts.class, id -> readBalance(source, id));

    assertThat(List.of(exact, asNew, Apps.loaded(() -> accounts.balance(1)))).containsOnly(5);
    source.close();
  }
}
