package dev.txcache.failover.chaos;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.Coordinator;
import dev.txcache.failover.OutcomeUnknownException;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.site.SqlStates;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Shop;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicReference;

/**
 * A coordinator's process. It takes a request's id and item from each line, and prints its answer.
 * A line {@code halt STEP SITE} makes the next thread to get there print {@code halted}, and wait
 * for {@code go}, so that the process can be killed or paused at just that step.
 */
final class Seller {
  private static final AtomicReference<String> HALT = new AtomicReference<>("");
  private static final Semaphore GO = new Semaphore(0);

  private Seller() {}

  public static void main(String[] urls) throws IOException {
    Coordinator.Builder builder =
        Coordinator.builder()
            .takeOverAfter(Duration.ofMillis(100))
            .timeout(Duration.ofSeconds(2))
            .abandonAfter(Duration.ofSeconds(1));
    for (int i = 0; i < urls.length; i++) {
      HikariDataSource pool = new HikariDataSource();
      pool.setJdbcUrl(urls[i]);
      pool.setMinimumIdle(0);
      builder.site(Shop.SITES.get(i), Faults.around(pool, Shop.SITES.get(i), Seller::haltIfAsked));
    }
    Coordinator coordinator = builder.build();
    ExecutorService threads = Executors.newCachedThreadPool();
    BufferedReader lines = new BufferedReader(new InputStreamReader(System.in, UTF_8));
    System.out.println("ready");
    for (String line; (line = lines.readLine()) != null; ) {
      String[] words = line.split(" ", 2);
      switch (words[0]) {
        case "halt" -> HALT.set(words[1]);
        case "go" -> GO.release();
        default ->
            threads.execute(
                () ->
                    System.out.println(
                        "answer "
                            + words[0]
                            + " "
                            + sell(coordinator, words[0], Integer.parseInt(words[1]))));
      }
    }
    System.exit(0);
  }

  private static String sell(Coordinator coordinator, String id, int item) {
    try {
      return "sold "
          + coordinator.run(
              Request.of(id, item),
              String.class,
              instance -> Shop.sale(id, item, UUID.randomUUID().toString()).run(instance));
    } catch (OutcomeUnknownException e) {
      return "unknown -";
    } catch (SQLException | RuntimeException e) {
      return "failed " + e.getClass().getSimpleName() + ":" + SqlStates.of(e);
    }
  }

  private static void haltIfAsked(Faults.Step step, String site, Connection connection)
      throws SQLException {
    String halt = HALT.get();
    // A rollback is too rare to wait for, so this brings one about.
    if (halt.contains("ROLLBACK") && step == Faults.Step.BEFORE_VOTE && site.equals("b")) {
      connection.abort(Runnable::run);
      throw new SQLException("cut", "08006");
    }
    if (halt.equals(step + " " + site) && HALT.compareAndSet(halt, "")) {
      System.out.println("halted " + halt);
      GO.acquireUninterruptibly();
    }
  }
}
