package dev.txcache.harness.engine;

import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Callable;
import org.springframework.dao.DataAccessException;

/** Polls for what another process will do. */
public final class Waiting {
  private static final Duration PATIENCE = Duration.ofSeconds(90);

  private Waiting() {}

  /** An SQL error counts as not yet. Returns the seconds that it took. */
  public static double until(String what, Callable<Boolean> hasHappened) throws Exception {
    long start = System.nanoTime();
    Exception last = null;
    while (System.nanoTime() - start < PATIENCE.toNanos()) {
      try {
        if (hasHappened.call()) {
          return (double) (System.nanoTime() - start) / 1e9;
        }
      } catch (SQLException | DataAccessException e) {
        last = e;
      }
      Thread.sleep(last == null ? 20 : 100);
    }
    throw new IllegalStateException("Waited in vain for " + what + ".", last);
  }
}
