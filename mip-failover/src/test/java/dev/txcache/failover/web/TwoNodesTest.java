package dev.txcache.failover.web;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Daemon;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.apache.hc.client5.http.classic.methods.HttpPost;
import org.apache.hc.client5.http.config.RequestConfig;
import org.apache.hc.client5.http.impl.DefaultHttpRequestRetryStrategy;
import org.apache.hc.client5.http.impl.classic.CloseableHttpClient;
import org.apache.hc.client5.http.impl.classic.HttpClients;
import org.apache.hc.core5.http.ContentType;
import org.apache.hc.core5.http.io.entity.EntityUtils;
import org.apache.hc.core5.http.io.entity.StringEntity;
import org.apache.hc.core5.util.TimeValue;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;

/**
 * Apache HttpClient, with its own retries, against two processes behind a balancer. The nodes are
 * killed, and links to them and to the database cut, while requests are under way.
 */
@Tag("slow")
class TwoNodesTest {
  private static final int CLIENTS = 4;
  private static final int HELD_ACCOUNT = 7;

  private final AtomicInteger paid = new AtomicInteger();
  private final AtomicInteger replayed = new AtomicInteger();
  private final Map<Integer, String> locationOfAmount = new ConcurrentHashMap<>();
  private final AtomicInteger amounts = new AtomicInteger();
  private volatile boolean isOver;

  /**
   * It takes a POST with a key for idempotent, and retries the statuses that Stripe's clients do.
   */
  private static final class Retries extends DefaultHttpRequestRetryStrategy {
    Retries() {
      super(200, TimeValue.ofMilliseconds(50), List.of(), List.of(409, 500, 503));
    }

    @Override
    protected boolean handleAsIdempotent(org.apache.hc.core5.http.HttpRequest request) {
      return request.containsHeader("Idempotency-Key");
    }
  }

  private static Daemon node(Link toDatabase, Database database, int port) {
    List<Object> command = Commands.smallJava(System.getProperty("java.class.path"), Bank.class);
    command.addAll(
        List.of(
            database.urlThrough(toDatabase.port()),
            "server.port=" + port,
            "txcache.failover.take-over-after=500ms",
            "txcache.failover.abandon-after=1s"));
    return new Daemon(Map.of(), command);
  }

  @EachStrategy
  @Timeout(300)
  void eachPaymentIsMadeOnceAndEveryReplyIsThatOne(Strategy strategy) throws Exception {
    int[] ports = {Cluster.freePort(), Cluster.freePort()};
    try (Database database = Servers.newSite(strategy);
        Link toDatabase = new Link(database.port());
        Link balancer = new Link(ports);
        CloseableHttpClient client =
            HttpClients.custom()
                .setRetryStrategy(new Retries())
                .setDefaultRequestConfig(
                    RequestConfig.custom().setResponseTimeout(5, TimeUnit.SECONDS).build())
                .build()) {
      database.execute(Bank.TABLES);
      try (Daemon first = node(toDatabase, database, ports[0]);
          Daemon second = node(toDatabase, database, ports[1])) {
        List.of(first, second).forEach(node -> node.awaitLog("The bank is open"));
        List<CompletableFuture<Void>> clients =
            IntStream.range(0, CLIENTS)
                .mapToObj(i -> Shop.inBackground(() -> payUntilOver(client, balancer)))
                .toList();
        try {
          for (int round = 0; round < 2; round++) {
            afterMorePayments(() -> balancer.cutAtReply("201"), clients);
            afterMorePayments(() -> toDatabase.cutAtReply("COMMIT"), clients);
            afterMorePayments(toDatabase::cutAll, clients);
            afterMorePayments(balancer::cutAll, clients);
          }
          killAmidRequests(first, database);
          afterMorePayments(() -> {}, clients);
        } finally {
          isOver = true;
        }
        clients.forEach(CompletableFuture::join);
      }
      assertThat(database.query("SELECT amount, '/payments/' || id FROM payment ORDER BY 1"))
          .isEqualTo(
              new TreeMap<>(locationOfAmount)
                  .entrySet().stream()
                      .map(each -> each.getKey() + "," + each.getValue())
                      .collect(Collectors.joining(";")));
      assertThat(locationOfAmount).hasSize(amounts.get());
      assertThat(replayed).hasValueGreaterThanOrEqualTo(2);
      assertThat(Servers.prepared(database)).isEqualTo("0");
    }
  }

  private void afterMorePayments(Runnable fault, List<CompletableFuture<Void>> clients) {
    int due = paid.get() + 20;
    soon()
        .atMost(Duration.ofMinutes(1))
        .until(() -> paid.get() >= due || clients.stream().anyMatch(Future::isDone));
    clients.stream().filter(Future::isDone).forEach(CompletableFuture::join);
    fault.run();
  }

  /** New connections go to the nodes in turn, so with all clients held the victim has some. */
  private static void killAmidRequests(Daemon victim, Database database) throws SQLException {
    try (Connection holder = database.connect()) {
      Sql.execute(holder, "SELECT pg_advisory_lock(" + HELD_ACCOUNT + ")");
      soon()
          .until(
              () ->
                  Integer.parseInt(
                          database.query(
                              "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory'"))
                      >= CLIENTS);
      victim.kill();
    }
  }

  private Void payUntilOver(CloseableHttpClient client, Link balancer) throws IOException {
    while (!isOver) {
      int amount = amounts.incrementAndGet();
      HttpPost post =
          new HttpPost(
              "http://127.0.0.1:%d/accounts/%d/payments".formatted(balancer.port(), HELD_ACCOUNT));
      post.setHeader("Idempotency-Key", UUID.randomUUID());
      post.setEntity(new StringEntity("{\"amount\":" + amount + "}", ContentType.APPLICATION_JSON));
      locationOfAmount.put(
          amount,
          client.execute(
              post,
              response -> {
                assertThat(response.getCode())
                    .as(EntityUtils.toString(response.getEntity()))
                    .isEqualTo(201);
                replayed.addAndGet(response.containsHeader("Idempotent-Replayed") ? 1 : 0);
                return response.getFirstHeader("Location").getValue();
              }));
      paid.incrementAndGet();
    }
    return null;
  }
}
