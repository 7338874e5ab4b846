package dev.txcache.jmh;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.SqlFunction;
import dev.txcache.TxCache;
import dev.txcache.TxCacheDataSource;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.engine.Sql;
import java.io.IOException;
import java.sql.SQLException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;

/**
 * A miss of the cheapest query, a look-up by primary key, in a database where nothing commits. Both
 * sides use one backend.
 */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class Miss extends Sides<Miss.Side> {
  enum Side {
    BARE,
    TXCACHE
  }

  private HikariDataSource pool;
  private SqlFunction<Long, Products.Product> own;
  private TxCache cache;
  private long calls;

  public Miss() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  public void start() throws IOException {
    pool = resources.add(Sql.pool(url(), 1));
    TxCacheDataSource source = resources.add(new TxCacheDataSource(pool));
    cache = source.cache();
    Node.requireCaching(cache);
    own = source.cache().function("product", call -> Products.read(source, (int) (call % KEYS)));
  }

  /** A function that had become uncacheable would run as fast as the bare query. */
  @Override
  void prepareTurn() {
    if (cache.statistics().misses() != calls || !cache.statistics().uncacheable().isEmpty()) {
      throw new IllegalStateException(
          "Not every call has missed and been stored: " + cache.statistics());
    }
  }

  @Benchmark
  public Object call(Caller caller) throws SQLException {
    return side == Side.BARE ? Products.read(pool, caller.nextKey()) : own.apply(calls++);
  }
}
