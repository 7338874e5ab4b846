package dev.txcache.failover.testing;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Request;
import dev.txcache.failover.Work;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;

/** Two sites, each with a stock of goods and a ledger that would show a second run of a request. */
public final class Shop implements AutoCloseable {
  public static final List<String> SITES = List.of("a", "b");

  /** A call that hangs at a step until it is released. */
  public record Hung(CountDownLatch release, CompletableFuture<String> call) {
    public String resume() {
      release.countDown();
      return call.join();
    }
  }

  public final Database a;
  public final Database b;
  private final List<Hung> hung = new ArrayList<>();

  public Shop(Strategy strategy) {
    this(Servers.newSite(strategy), Servers.newSite(strategy));
  }

  public Shop(Database a, Database b) {
    this.a = a;
    this.b = b;
    for (Database site : List.of(a, b)) {
      site.execute(
          "CREATE TABLE goods (id int PRIMARY KEY, sold int)",
          "INSERT INTO goods SELECT generate_series(0, 999), 0",
          "CREATE TABLE ledger (request text, buyer text)");
    }
  }

  /**
   * Sells one of the goods at both sites. Its result is the buyer, who tells the instances apart.
   */
  public static Work<String, RuntimeException> sale(String request, int item, String buyer) {
    return instance -> {
      for (String site : SITES) {
        sell(instance.connection(site), request, item, buyer);
      }
      return buyer;
    };
  }

  public static void sell(Connection connection, String request, int item, String buyer)
      throws SQLException {
    Sql.query(connection, "UPDATE goods SET sold = sold + 1 WHERE id = ? RETURNING sold", item);
    Sql.query(connection, "INSERT INTO ledger VALUES (?, ?) RETURNING 1", request, buyer);
  }

  public static String buy(Coordinator coordinator, String request, String buyer)
      throws SQLException {
    return coordinator.run(Request.of(request), String.class, sale(request, 0, buyer));
  }

  public Coordinator.Builder builder(Faults.Hook hook) {
    return Coordinator.builder()
        .sweeps(false)
        .takeOverAfter(Duration.ofMillis(50))
        .site("a", Faults.around(Servers.unpooled(a.url()), "a", hook))
        .site("b", Faults.around(Servers.unpooled(b.url()), "b", hook));
  }

  public Coordinator.Builder builder() {
    return builder((step, site, connection) -> {});
  }

  /** Starts a call whose buyer is "original", and returns once it hangs. */
  public Hung hang(String request, Faults.Step atStep, String atSite) {
    return hang(request, atStep, atSite, Duration.ofSeconds(10));
  }

  public Hung hang(String request, Faults.Step atStep, String atSite, Duration timeout) {
    CountDownLatch release = new CountDownLatch(1);
    AtomicBoolean isReached = new AtomicBoolean();
    Coordinator coordinator =
        builder(
                (step, site, connection) -> {
                  if (step == atStep && site.equals(atSite)) {
                    isReached.set(true);
                    release.await();
                  }
                })
            .timeout(timeout)
            .build();
    CompletableFuture<String> call = inBackground(() -> buy(coordinator, request, "original"));
    soon().until(() -> isReached.get() || call.isDone());
    assertThat(call).isNotDone();
    hung.add(new Hung(release, call));
    return hung.get(hung.size() - 1);
  }

  public static <T> CompletableFuture<T> inBackground(Callable<T> task) {
    CompletableFuture<T> future = new CompletableFuture<>();
    new Thread(
            () -> {
              try {
                future.complete(task.call());
              } catch (Exception | AssertionError e) {
                future.completeExceptionally(e);
              }
            })
        .start();
    return future;
  }

  /**
   * Asserts what both ledgers hold, that the goods agree with them, and that nothing is prepared.
   */
  public void assertSold(String ledger) {
    for (Database site : List.of(a, b)) {
      assertThat(site.query("SELECT * FROM ledger ORDER BY 1")).isEqualTo(ledger);
      assertThat(
              site.query("SELECT sum(sold) - (SELECT count(*) FROM ledger), count(*) FROM goods"))
          .isEqualTo("0,1000");
      assertThat(Servers.prepared(site)).isEqualTo("0");
    }
  }

  @Override
  public void close() {
    for (Hung each : hung) {
      each.release.countDown();
      soon().until(each.call::isDone);
    }
    a.close();
    b.close();
  }
}
