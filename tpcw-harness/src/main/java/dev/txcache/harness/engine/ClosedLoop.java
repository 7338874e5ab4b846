package dev.txcache.harness.engine;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAdder;
import org.HdrHistogram.Histogram;

/** Runs clients that each send their next request as soon as the last is answered. */
public final class ClosedLoop {
  /** One client. Its state lasts from round to round. */
  @FunctionalInterface
  public interface Client {
    /** Makes a request, and returns whether the answer was right. */
    boolean request();
  }

  /** One round. Latencies are in nanoseconds, of the requests that were answered. */
  public record Round(Histogram latencies, long wrong, long errors, double seconds) {
    public long answered() {
      return latencies.getTotalCount();
    }

    public double perSecond() {
      return (double) answered() / seconds;
    }

    public double millisAt(double percentile) {
      return (double) latencies.getValueAtPercentile(percentile) / 1e6;
    }
  }

  private final LongAdder wrong = new LongAdder();
  private final AtomicLong errors = new AtomicLong();

  private ClosedLoop() {}

  public static Round run(List<? extends Client> clients, Duration length)
      throws InterruptedException, ExecutionException {
    ClosedLoop loop = new ClosedLoop();
    ExecutorService threads = Executors.newFixedThreadPool(clients.size());
    try {
      long start = System.nanoTime();
      List<Callable<Histogram>> tasks = new ArrayList<>();
      for (Client client : clients) {
        tasks.add(() -> loop.drive(client, start + length.toNanos()));
      }
      Histogram latencies = new Histogram(3);
      for (Future<Histogram> task : threads.invokeAll(tasks)) {
        latencies.add(task.get());
      }
      return new Round(
          latencies,
          loop.wrong.sum(),
          loop.errors.get(),
          (double) (System.nanoTime() - start) / 1e9);
    } finally {
      threads.shutdown();
    }
  }

  private Histogram drive(Client client, long endNanos) {
    Histogram latencies = new Histogram(3);
    for (long now = System.nanoTime(); now - endNanos < 0; now = System.nanoTime()) {
      try {
        if (!client.request()) {
          wrong.increment();
        }
        latencies.recordValue(System.nanoTime() - now);
      } catch (RuntimeException e) {
        if (errors.getAndIncrement() == 0) {
          System.err.println("A request failed: " + e);
        }
      }
    }
    return latencies;
  }
}
