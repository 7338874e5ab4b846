package dev.txcache.jmh;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.metrics.IMetricsTracker;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Node;
import java.io.IOException;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;
import org.springframework.jdbc.core.simple.JdbcClient;

/** A read-only transaction of ten hits. */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class TenHits extends Sides<TenHits.Side> {
  enum Side {
    CAFFEINE,
    REDIS,
    TXCACHE,
    TXCACHE_AT_0S
  }

  private Products.Pages caffeine;
  private Products.Pages redis;
  private Products.Pages own;

  public TenHits() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  public void start() throws IOException, SQLException {
    caffeine = Products.start(Contender.CAFFEINE, resources).bean(Products.Pages.class);
    redis = Products.start(Contender.REDIS, resources).bean(Products.Pages.class);
    Node node = Products.start(Contender.TXCACHE, resources);
    own = node.bean(Products.Pages.class);
    node.bean(DataSource.class)
        .unwrap(HikariDataSource.class)
        .setMetricsTrackerFactory(
            (name, statistics) ->
                new IMetricsTracker() {
                  @Override
                  public void recordConnectionAcquiredNanos(long nanos) {
                    Caller.countBorrow();
                  }
                });
    // A count of zero means something only if a borrow would be counted.
    Caller witness = new Caller();
    witness.begin();
    JdbcClient.create(node.bean(DataSource.class)).sql("SELECT 1").query().singleValue();
    if (witness.borrows() != 1) {
      throw new IllegalStateException("The pool's loans are not being counted.");
    }
  }

  @Benchmark
  public int call(Caller caller) {
    return switch (side) {
      case CAFFEINE -> caffeine.tenProducts(caller);
      case REDIS -> redis.tenProducts(caller);
      case TXCACHE -> own.tenProducts(caller);
      case TXCACHE_AT_0S -> own.tenCurrentProducts(caller);
    };
  }
}
