package dev.txcache.harness.experiments.database;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.SqlFunction;
import dev.txcache.TxCacheDataSource;
import dev.txcache.TxCacheOptions;
import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Sql;
import dev.txcache.internal.call.Engine;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.springframework.jdbc.core.simple.JdbcClient;

/**
 * An application that follows the feed and keeps using pins, by one cached look-up ten times a
 * second.
 */
final class Subscriber implements AutoCloseable {
  private final HikariDataSource pool;
  private final TxCacheDataSource source;
  private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
  private final Future<?> calls;

  /** The database must have pgbench's tables. */
  Subscriber(String url, Duration pinRetention) throws SQLException {
    pool = Sql.pool(url, 1);
    source = new TxCacheDataSource(pool, TxCacheOptions.defaults().withPinRetention(pinRetention));
    JdbcClient jdbc = JdbcClient.create(source);
    SqlFunction<Integer, Integer> balance =
        source
            .cache()
            .function(
                "balance",
                id ->
                    jdbc.sql("SELECT abalance FROM pgbench_accounts WHERE aid = ?")
                        .param(id)
                        .query(Integer.class)
                        .single());
    Draws draw = new Draws(0, 0);
    balance.apply(1);
    calls =
        timer.scheduleAtFixedRate(
            () -> {
              try {
                balance.apply(draw.between(1, 100_000));
              } catch (SQLException e) {
                throw new IllegalStateException(e);
              }
            },
            0,
            100,
            TimeUnit.MILLISECONDS);
  }

  /**
   * Returns how far into the past the server keeps rows for it. Fails if it has stopped following.
   */
  double pinAgeSeconds() throws SQLException {
    if (calls.isDone() || source.cache().problem().isPresent()) {
      throw new IllegalStateException(
          "The subscriber has stopped: "
              + source.cache().problem().orElse("its look-up has failed"));
    }
    return (double) source.unwrap(Engine.class).feed().pinAgeNanos() / 1e9;
  }

  @Override
  public void close() {
    timer.shutdown();
    source.close();
    pool.close();
  }
}
