package dev.txcache.jmh;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.SqlFunction;
import dev.txcache.TxCacheDataSource;
import dev.txcache.TxCacheOptions;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.engine.Sql;
import java.io.IOException;
import java.sql.SQLException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;

/**
 * A hit without Spring. Caffeine without a bound is a hash map and nothing more. The clock is there
 * because no hit can do without reading it: a process that was paused must know that its pin is
 * old.
 */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class PlainHit extends Sides<PlainHit.Side> {
  enum Side {
    CAFFEINE,
    UNBOUNDED_CAFFEINE,
    CLOCK,
    TXCACHE,
    FULL_CAFFEINE,
    FULL_TXCACHE
  }

  private final Cache<Integer, Products.Product> bounded =
      Caffeine.newBuilder().maximumSize(100_000).build();
  private final Cache<Integer, Products.Product> unbounded = Caffeine.newBuilder().build();
  private SqlFunction<Integer, Products.Product> own;

  // Both makes keep fewer records of use while they are under half full.
  private final Cache<Integer, Products.Product> full =
      Caffeine.newBuilder().maximumSize(KEYS * 3L / 2).build();
  private SqlFunction<Integer, Products.Product> ownFull;

  public PlainHit() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  public void start() throws IOException, SQLException {
    TxCacheDataSource source =
        resources.add(new TxCacheDataSource(resources.add(Sql.pool(url(), 1))));
    Node.requireCaching(source.cache());
    own = source.cache().function("product", id -> Products.read(source, id));
    for (int id = 0; id < KEYS; id++) {
      bounded.put(id, own.apply(id));
      unbounded.put(id, own.apply(id));
      full.put(id, own.apply(id));
    }
    TxCacheDataSource small =
        resources.add(
            new TxCacheDataSource(
                resources.add(Sql.pool(url(), 1)),
                TxCacheOptions.defaults()
                    .withMaxSize(source.cache().statistics().bytes() * 3 / 2)));
    ownFull = small.cache().function("product", id -> Products.read(small, id));
    for (int id = 0; id < KEYS; id++) {
      ownFull.apply(id);
    }
  }

  @Benchmark
  public long call(Caller caller) throws SQLException {
    return switch (side) {
      case CAFFEINE -> requireNonNull(bounded.getIfPresent(caller.nextKey())).id();
      case UNBOUNDED_CAFFEINE -> requireNonNull(unbounded.getIfPresent(caller.nextKey())).id();
      case FULL_CAFFEINE -> requireNonNull(full.getIfPresent(caller.nextKey())).id();
      case FULL_TXCACHE -> ownFull.apply(caller.nextKey()).id();
      case CLOCK -> System.nanoTime();
      case TXCACHE -> own.apply(caller.nextKey()).id();
    };
  }
}
