package dev.txcache.jmh;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.engine.Sql;
import java.io.IOException;
import java.sql.SQLException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import org.openjdk.jmh.annotations.AuxCounters;
import org.openjdk.jmh.annotations.Benchmark;
import org.openjdk.jmh.annotations.Level;
import org.openjdk.jmh.annotations.Scope;
import org.openjdk.jmh.annotations.Setup;
import org.openjdk.jmh.annotations.State;
import org.springframework.jdbc.core.simple.JdbcClient;

/**
 * The same hit, while a connection that TxCache knows nothing of updates other rows of the table.
 * Caffeine shows what the writer costs by sharing the processors.
 */
@SuppressWarnings("NullAway.Init") // JMH runs the set-up
public class HitUnderCommits extends Sides<HitUnderCommits.Side> {
  static final int PER_SECOND = 1000;

  enum Side {
    CAFFEINE,
    CAFFEINE_UNDER_COMMITS,
    TXCACHE,
    TXCACHE_UNDER_COMMITS
  }

  /** Shows that the writer has kept its rate. */
  @State(Scope.Thread)
  @AuxCounters(AuxCounters.Type.EVENTS)
  public static class Commits {
    private HitUnderCommits benchmark;
    private long before;

    @Setup(Level.Iteration)
    public void begin(HitUnderCommits of) {
      benchmark = of;
      before = of.commits.get();
    }

    public long commits() {
      return benchmark.commits.get() - before;
    }
  }

  private final AtomicLong commits = new AtomicLong();
  private Products caffeine;
  private Products own;
  private volatile boolean writes;

  public HitUnderCommits() {
    super(Side.values());
  }

  @Setup(Level.Trial)
  @SuppressWarnings("FutureReturnValueIgnored") // a writer that has failed shows in its rate
  public void start() throws IOException, SQLException {
    caffeine = Products.start(Contender.CAFFEINE, resources).bean(Products.class);
    own = Products.start(Contender.TXCACHE, resources).bean(Products.class);
    HikariDataSource pool = resources.add(Sql.pool(url(), 1));
    pool.setConnectionInitSql("SET synchronous_commit = off");
    JdbcClient writer = JdbcClient.create(pool);
    ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();
    resources.<AutoCloseable>add(timer::shutdown);
    timer.scheduleAtFixedRate(
        () -> {
          if (writes) {
            writer
                .sql("UPDATE product SET price = price + 1 WHERE id = ?")
                .param(KEYS + (int) (commits.get() % KEYS))
                .update();
            commits.incrementAndGet();
          }
        },
        0,
        1_000_000 / PER_SECOND,
        TimeUnit.MICROSECONDS);
  }

  @Override
  void prepareTurn() {
    writes = side == Side.CAFFEINE_UNDER_COMMITS || side == Side.TXCACHE_UNDER_COMMITS;
  }

  @Benchmark
  public Object call(Caller caller, Commits counted) {
    return switch (side) {
      case CAFFEINE, CAFFEINE_UNDER_COMMITS -> caffeine.find(caller.nextKey());
      case TXCACHE, TXCACHE_UNDER_COMMITS -> own.find(caller.nextKey());
    };
  }
}
