package dev.txcache.failover.chaos;

import static dev.txcache.testing.Polls.soon;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.Faults.Step;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.TestOptions;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Future;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Three coordinator processes over two databases, killed and paused at each step in turn. Clients
 * retry elsewhere after a time-out. {@code -Dchaos.requests} makes the run longer.
 */
@Tag("slow")
class ChaosTest {
  private static final int REQUESTS = TestOptions.count("chaos.requests", 200);
  private static final int CLIENTS = 4;
  private static final int ITEMS = 50;
  private static final int MAX_THINK_MILLIS = 100;
  private static final long RETRY_AFTER_MILLIS = 300;

  private record Fault(String where, boolean kills) {}

  private final List<SellerProcess> sellers = new CopyOnWriteArrayList<>();
  private final Map<String, CompletableFuture<String>> asked = new ConcurrentHashMap<>();
  private final Map<String, Set<String>> buyers = new ConcurrentHashMap<>();
  private final Map<String, Integer> counts = new ConcurrentHashMap<>();
  private volatile boolean isOver;

  @ParameterizedTest
  @EnumSource
  @Timeout(3600)
  void noRequestIsLostOrRunTwice(Strategy strategy) throws Exception {
    try (Shop shop = new Shop(strategy)) {
      try {
        run(shop);
        soon()
            .until(
                () -> Servers.prepared(shop.a).equals("0") && Servers.prepared(shop.b).equals("0"));
      } finally {
        isOver = true;
        sellers.forEach(SellerProcess::close);
        sellers.clear();
      }
      System.out.printf("%s: %d requests, %s%n", strategy, asked.size(), new TreeMap<>(counts));

      assertThat(buyers)
          .hasSameSizeAs(asked)
          .allSatisfy((id, told) -> assertThat(told).as(id).hasSize(1));
      shop.assertSold(
          buyers.keySet().stream()
              .sorted()
              .map(id -> id + "," + buyers.get(id).iterator().next())
              .collect(joining(";")));
      String winners = "SELECT request, split_part(gid, ':', 2) FROM mip.outcome ORDER BY 1";
      assertThat(shop.a.query(winners)).isEqualTo(shop.b.query(winners));
      assertThat(counts.keySet())
          .filteredOn(kind -> kind.startsWith("failed"))
          .allMatch(kind -> kind.matches(".*:(08...|55P03|40P01)"));
    }
  }

  private void run(Shop shop) throws IOException {
    for (int i = 0; i < 3; i++) {
      sellers.add(new SellerProcess(shop, this::answered));
    }
    soon().until(() -> sellers.stream().allMatch(SellerProcess::isReady));
    List<CompletableFuture<Void>> clients =
        IntStream.range(0, CLIENTS).mapToObj(i -> Shop.inBackground(() -> client(i))).toList();

    List<Fault> faults = new ArrayList<>();
    for (Step step : Step.values()) {
      // What has prepared at the last site is not rolled back.
      for (String site : step.name().endsWith("ROLLBACK") ? List.of("a") : Shop.SITES) {
        faults.add(new Fault(step + " " + site, true));
        faults.add(new Fault(step + " " + site, false));
      }
    }
    for (int turn = 0; turn < faults.size() || asked.size() < REQUESTS; turn++) {
      // A long run spreads the faults over its requests.
      long due = Math.min(REQUESTS, (long) turn * REQUESTS / faults.size());
      soon().atMost(Duration.ofMinutes(5)).until(() -> asked.size() >= due);
      inflict(shop, faults.get(turn % faults.size()), turn % sellers.size());
    }
    isOver = true;
    clients.forEach(CompletableFuture::join);
  }

  private void inflict(Shop shop, Fault fault, int victim) throws IOException {
    SellerProcess seller = sellers.get(victim);
    soon().until(seller::isReady);
    seller.send("halt " + fault.where);
    soon().alias(fault.where).atMost(Duration.ofMinutes(1)).until(seller::isHalted);
    if (fault.kills) {
      seller.close();
      sellers.set(victim, new SellerProcess(shop, this::answered));
    } else {
      // Until every request that it may hold has been answered without it.
      seller.signal("STOP");
      List<CompletableFuture<String>> open =
          asked.values().stream().filter(each -> !each.isDone()).toList();
      soon().atMost(Duration.ofMinutes(1)).until(() -> open.stream().allMatch(Future::isDone));
      seller.resume();
    }
    counts.merge(fault.kills ? "kills" : "pauses", 1, Integer::sum);
  }

  private Void client(int number) throws Exception {
    Random random = new Random(number);
    for (int count = 0; !isOver; count++) {
      String id = "r%d-%07d".formatted(number, count);
      String request = id + " " + random.nextInt(ITEMS);
      CompletableFuture<String> answer = new CompletableFuture<>();
      asked.put(id, answer);
      while (!answer.isDone() && !sellers.isEmpty()) {
        // Now and then a client is impatient from the start.
        for (int copies = random.nextInt(5) == 0 ? 2 : 1; copies > 0; copies--) {
          sellers.get(random.nextInt(sellers.size())).send(request);
          counts.merge("calls", 1, Integer::sum);
        }
        answer.copy().completeOnTimeout("", RETRY_AFTER_MILLIS, MILLISECONDS).join();
      }
      // The processes that are starting need the processor more.
      MILLISECONDS.sleep(random.nextInt(MAX_THINK_MILLIS));
    }
    return null;
  }

  private void answered(String[] words) {
    if (words[2].equals("sold")) {
      buyers.computeIfAbsent(words[1], id -> ConcurrentHashMap.newKeySet()).add(words[3]);
      asked.get(words[1]).complete(words[3]);
    } else {
      counts.merge(words[2].equals("failed") ? "failed " + words[3] : words[2], 1, Integer::sum);
    }
  }
}
