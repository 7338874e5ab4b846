package dev.txcache.harness.engine;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.ConcurrentHistogram;
import org.HdrHistogram.Histogram;

/**
 * Drives clients for one round, each on its own thread.
 *
 * <p>At a fixed rate a request is timed from when it was due, so a stall counts against all that
 * queue behind it. The queue gets half a round more to drain, and what is then left is unsent.
 */
public final class Load {
  private final Pace pace;
  private final Map<String, Histogram> byKind = new ConcurrentHashMap<>();
  private final Histogram unsent = new ConcurrentHistogram(3);
  private final LongAdder wrong = new LongAdder();
  private final AtomicLong errors = new AtomicLong();
  private final AtomicLong arrivals = new AtomicLong();
  private final long origin = System.nanoTime();

  private Load(Pace pace) {
    this.pace = pace;
  }

  public static Round run(List<? extends Client> clients, Pace pace)
      throws InterruptedException, ExecutionException {
    ExecutorService threads = Executors.newFixedThreadPool(clients.size());
    try {
      Load load = new Load(pace);
      List<Callable<Object>> tasks = new ArrayList<>();
      for (Client client : clients) {
        tasks.add(Executors.callable(() -> load.drive(client)));
      }
      for (Future<Object> task : threads.invokeAll(tasks)) {
        task.get();
      }
      return load.round();
    } finally {
      threads.shutdown();
    }
  }

  private void drive(Client client) {
    long length = pace.length().toNanos();
    for (long sent = 0; sent < pace.quota(); sent++) {
      long due = nextDue(client);
      waitUntil(Math.min(due, length));
      if (due >= length) {
        return;
      } else if (pace.perSecond() > 0 && now() > length + length / 2) {
        unsent.recordValue(now() - due);
      } else {
        send(client, pace.thinks() ? now() : due);
      }
    }
  }

  private long nextDue(Client client) {
    if (pace.perSecond() > 0) {
      return (long) ((double) arrivals.getAndIncrement() * 1e9 / pace.perSecond());
    }
    return pace.thinks() ? now() + client.thinkTime().toNanos() : now();
  }

  private void send(Client client, long from) {
    try {
      boolean isRight = client.request();
      long latency = now() - from;
      client.tidyUp();
      byKind
          .computeIfAbsent(client.lastKind(), kind -> new ConcurrentHistogram(3))
          .recordValue(latency);
      if (!isRight) {
        wrong.increment();
      }
    } catch (Exception e) {
      if (errors.getAndIncrement() == 0) {
        System.err.println("A request failed: " + e);
      }
    }
  }

  private void waitUntil(long time) {
    for (long left; (left = time - now()) > 0; ) {
      LockSupport.parkNanos(left);
    }
  }

  private long now() {
    return System.nanoTime() - origin;
  }

  private Round round() {
    double seconds = (double) now() / 1e9;
    Histogram all = new Histogram(3);
    all.add(unsent);
    byKind.values().forEach(all::add);
    return new Round(
        all, new TreeMap<>(byKind), wrong.sum(), errors.get(), unsent.getTotalCount(), seconds);
  }
}
