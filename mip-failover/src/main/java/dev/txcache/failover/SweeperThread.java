package dev.txcache.failover;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.txcache.failover.internal.site.ReservedConnection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;

/** The thread that sweeps, over connections of its own. */
final class SweeperThread implements AutoCloseable {
  private final Map<String, ReservedConnection> reserves = new TreeMap<>();
  private final Sweeper sweeper;
  private final long periodNanos;
  private final Thread thread = new Thread(this::run, "txcache-sweeper");
  private volatile boolean isClosed;

  SweeperThread(
      Sites sites,
      Map<String, DataSource> sources,
      Duration abandonAfter,
      Duration retention,
      RequestCounters counters) {
    sources.forEach((name, source) -> reserves.put(name, new ReservedConnection(source)));
    sweeper = new Sweeper(new Sites(sites, reserves), abandonAfter, retention, counters);
    periodNanos = Math.min(abandonAfter.toNanos() / 2, SECONDS.toNanos(60));
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  private void run() {
    try {
      reserves.values().forEach(SweeperThread::fill);
      while (!isClosed) {
        NANOSECONDS.sleep(periodNanos);
        try {
          sweeper.sweep();
        } catch (RuntimeException | OutOfMemoryError e) {
          Log.LOGGER.log(
              System.Logger.Level.WARNING, "A sweep has failed; the next will try again", e);
        }
      }
    } catch (InterruptedException e) {
      // It has been closed.
    } finally {
      // A pool would take the flag for a reason not to finish closing.
      Thread.interrupted();
      reserves.values().forEach(ReservedConnection::close);
    }
  }

  /** By the first sweep, the application may have taken every connection. */
  private static void fill(ReservedConnection reserve) {
    try {
      reserve.connect().close();
    } catch (SQLException | RuntimeException e) {
      // The first sweep tries again, and reports it.
    }
  }

  @Override
  public void close() {
    isClosed = true;
    thread.interrupt();
  }
}
