package dev.txcache.failover;

import static java.lang.System.Logger.Level.WARNING;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import dev.txcache.failover.internal.site.ReservedConnection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import javax.sql.DataSource;

/** Runs a {@link Sweeper} periodically, over a reserved connection to each site. */
final class SweeperThread implements AutoCloseable {
  private final Map<String, ReservedConnection> connections = new TreeMap<>();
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
    sources.forEach((name, source) -> connections.put(name, new ReservedConnection(source)));
    sweeper = new Sweeper(new Sites(sites, connections), abandonAfter, retention, counters);
    periodNanos = Math.min(abandonAfter.toNanos() / 2, SECONDS.toNanos(60));
  }

  void start() {
    thread.setDaemon(true);
    thread.start();
  }

  private void run() {
    try {
      connections.values().forEach(SweeperThread::connectEarly);
      while (!isClosed) {
        NANOSECONDS.sleep(periodNanos);
        try {
          sweeper.sweep();
        } catch (RuntimeException | OutOfMemoryError e) {
          Log.LOGGER.log(WARNING, "A sweep has failed; the next will try again", e);
        }
      }
    } catch (InterruptedException e) {
      // Only close() interrupts this thread.
    } finally {
      // Clears the flag, since a pool would not finish closing on an interrupted thread.
      Thread.interrupted();
      connections.values().forEach(ReservedConnection::close);
    }
  }

  /** Connects now, since the application may have taken every connection by the first sweep. */
  private static void connectEarly(ReservedConnection connection) {
    try {
      connection.connect().close();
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
