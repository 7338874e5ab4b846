package dev.txcache.testing;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.SqlFunction;
import dev.txcache.SqlSupplier;
import dev.txcache.Statistics;
import dev.txcache.TxCache;
import java.sql.SQLException;
import java.util.concurrent.atomic.AtomicInteger;

/** A cacheable call that knows when its body has run. */
public final class Probe {
  private final AtomicInteger runs = new AtomicInteger();
  private final TxCache cache;
  private final SqlFunction<String, String> function;

  public Probe(TxCache cache, SqlSupplier<String> body) {
    this.cache = cache;
    this.function =
        cache.function(
            "probe",
            key -> {
              runs.incrementAndGet();
              return body.get();
            });
  }

  public String call() throws SQLException {
    return function.apply("key");
  }

  public int runs() {
    return runs.get();
  }

  public Probe hits(String expected) throws SQLException {
    return expect(expected, true);
  }

  /** Asserts that a call runs the body. */
  public Probe misses(String expected) throws SQLException {
    return expect(expected, false);
  }

  /** Asserts a miss, and that it is stored. */
  public Probe loads(String expected) throws SQLException {
    return misses(expected).hits(expected);
  }

  /** Asserts that nothing is stored, for a reason with these words. */
  public void isUncacheable(String words) throws SQLException {
    int before = runs();
    call();
    call();
    assertThat(runs() - before).isGreaterThanOrEqualTo(2);
    Statistics statistics = cache.statistics();
    assertThat(statistics.uncacheable().keySet() + " " + statistics.bypasses().keySet())
        .contains(words);
  }

  private Probe expect(String expected, boolean hit) throws SQLException {
    int before = runs();
    assertThat(call()).isEqualTo(expected);
    assertThat(runs() == before).as(() -> "was a hit; " + cache.statistics()).isEqualTo(hit);
    return this;
  }
}
