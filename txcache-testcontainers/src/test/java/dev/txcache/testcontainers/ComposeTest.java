package dev.txcache.testcontainers;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.sql.Connection;
import java.sql.DriverManager;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** The Compose file, under a name and on ports of its own. */
class ComposeTest {
  private final String project = "txcache-test-" + ProcessHandle.current().pid();
  private final int store1 = Cluster.freePort();
  private final int store2 = Cluster.freePort();
  private final int database = Cluster.freePort();

  private String compose(String... arguments) {
    List<Object> command =
        new ArrayList<>(
            Commands.attempt(Map.of(), "sh", "-c", "docker compose version").status() == 0
                ? List.of("docker", "compose")
                : List.of(Commands.require("docker-compose")));
    command.addAll(
        List.of(
            "--file", Cluster.CHECKOUT.resolve("docker/compose.yaml"), "--project-name", project));
    command.addAll(List.of(arguments));
    return Commands.run(
        Map.of(
            "TXCACHE_STORE1_PORT",
            "" + store1,
            "TXCACHE_STORE2_PORT",
            "" + store2,
            "TXCACHE_DATABASE_PORT",
            "" + database),
        command.toArray());
  }

  @AfterEach
  void remove() {
    compose("down", "--volumes");
  }

  private static String page(int store, int book) throws IOException {
    try (InputStream page =
        URI.create("http://127.0.0.1:" + store + "/books/" + book).toURL().openStream()) {
      return new String(page.readAllBytes(), UTF_8);
    }
  }

  private boolean hasServedHits(String server) {
    return Pattern.compile("txcache_server_hits_total [1-9]")
        .matcher(compose("exec", "-T", server, "curl", "--silent", "http://127.0.0.1:8411/metrics"))
        .find();
  }

  @Test
  @Timeout(600)
  void twoStoresShareTwoServersAndSeeAnOutsidersWrite() throws Exception {
    compose("up", "--no-build", "--wait", "--wait-timeout", "400");
    AtomicInteger book = new AtomicInteger();
    Polls.soon()
        .atMost(Duration.ofMinutes(2))
        .until(
            () -> {
              for (int more = 0; more < 20; more++) {
                page(store1, book.incrementAndGet());
                page(store2, book.get());
              }
              return hasServedHits("cache1") && hasServedHits("cache2");
            });

    try (Connection outsider =
        DriverManager.getConnection(
            "jdbc:postgresql://127.0.0.1:" + database + "/shop", "postgres", "demonstration")) {
      Sql.execute(outsider, "UPDATE txcache_bookstore.item SET i_cost = 12.34 WHERE i_id = 1");
    }
    Polls.soon()
        .until(() -> page(store1, 1).contains(">12.34<") && page(store2, 1).contains(">12.34<"));
  }
}
