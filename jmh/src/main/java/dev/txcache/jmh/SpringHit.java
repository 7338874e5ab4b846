package dev.txcache.jmh;

import dev.txcache.harness.contenders.Contender;
import java.io.IOException;
import java.sql.SQLException;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Setup;

/** A hit of {@code @Cacheable}, outside a transaction. */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class SpringHit extends Sides<SpringHit.Side> {
  enum Side {
    CAFFEINE,
    REDIS,
    TXCACHE
  }

  private Products[] products;

  public SpringHit() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  public void start() throws IOException, SQLException {
    products =
        new Products[] {
          Products.start(Contender.CAFFEINE, resources).bean(Products.class),
          Products.start(Contender.REDIS, resources).bean(Products.class),
          Products.start(Contender.TXCACHE, resources).bean(Products.class)
        };
  }

  @Benchmark
  public Object call(Caller caller) {
    return switch (side) {
      case CAFFEINE -> products[0].find(caller.nextKey());
      case REDIS -> products[1].find(caller.nextKey());
      case TXCACHE -> products[2].find(caller.nextKey());
    };
  }
}
