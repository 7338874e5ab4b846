package dev.txcache.compatibility.nodes;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Daemon;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.RedisNode;
import dev.txcache.testing.Relay;
import dev.txcache.testing.ServerNode;
import dev.txcache.testing.TestOptions;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import javax.tools.ToolProvider;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Applications and cache servers, each a process of its own. */
class ProcessesTest {
  private static final String HEALTHY = "[] []";

  /** So that a busy machine cannot turn a hit into a miss. */
  private static final String PATIENT = "txcache.shared.timeout=2s";

  private final Database database = Cluster.shared().newDatabase();
  private final Deque<AutoCloseable> started = new ArrayDeque<>(List.of(database));
  @TempDir Path folder;

  ProcessesTest() {
    database.execute(
        "CREATE TABLE account (id int PRIMARY KEY, balance int)",
        "INSERT INTO account SELECT id, 100 FROM generate_series(1, " + Teller.ACCOUNTS + ") id",
        "ANALYZE");
  }

  @AfterEach
  void stop() throws Exception {
    for (AutoCloseable each : started) {
      each.close();
    }
  }

  @Test
  void twoJvmsShareEntriesTokensAndEvictions() throws Exception {
    ServerNode server = own(ServerNode.started(database.url()));
    TellerProcess first = teller(server.url(), PATIENT);
    TellerProcess second = teller(server.url(), PATIENT);

    String page = share(first, "search 1", server);
    assertThat(page).contains("row={balance=100}", "id: DESC", "99 Long");
    assertThat(second.ask("search 1")).isEqualTo(page + " shared");

    for (int balance = 1; balance <= 20; balance++) {
      String token = first.ask("set 1 " + balance);
      assertThat(second.ask("after 1 " + token)).isEqualTo(balance + " database");
    }
    String token = first.ask("set 1 50");
    assertThat(share(first, "balance 1", server)).isEqualTo("50");
    Polls.soon().until(() -> server.writes() == 22);
    assertThat(second.ask("after 1 " + token)).isEqualTo("50 shared");
    assertThat(second.ask("search 1")).contains("balance=50").endsWith(" database");

    second.ask("evict 1");
    assertThat(first.ask("present 1")).isEqualTo("50 database");

    first.ask("put 1");
    Polls.soon().until(() -> second.ask("get 1").equals("noted"));
  }

  @Test
  void otherProfilesOrMaximumAgesShareNothing() {
    ServerNode server = own(ServerNode.started(database.url()));
    for (String property :
        List.of("unrelated=1", "spring.profiles.active=eu", "txcache.max-age.pages=1h")) {
      share(
          own(
              new TellerProcess(
                  database.url(),
                  folder.resolve("none"),
                  "txcache.shared.url=" + server.url(),
                  PATIENT,
                  property)),
          "balance 1",
          server);
    }
    assertThat(server.metric("entries")).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void eachBuildGetsItsOwnResults() throws Exception {
    ServerNode server = own(ServerNode.started(database.url()));
    String original =
        "(int balance) { public static Edition of(int balance) { return new Edition(balance); } }";
    TellerProcess first = build("first", original, server);
    TellerProcess copy = build("copy", original, server);
    assertThat(share(first, "edition 1", server)).isEqualTo("Edition[balance=100]");
    assertThat(copy.ask("edition 1")).isEqualTo("Edition[balance=100] shared");

    TellerProcess otherBody =
        build("body", original.replace("Edition(balance)", "Edition(-balance)"), server);
    TellerProcess otherField = build("field", original.replaceFirst("int", "long"), server);

    assertThat(share(otherBody, "edition 1", server)).isEqualTo("Edition[balance=-100]");
    assertThat(share(otherField, "edition 1", server)).isEqualTo("Edition[balance=100]");
    assertThat(server.metric("entries")).isEqualTo(3);
  }

  @Test
  @Tag("slow")
  void aServerThatIsPausedAcrossAWriteServesNothingOld() {
    ServerNode server = own(ServerNode.started(database.url()));
    TellerProcess first = teller(server.url(), PATIENT);
    TellerProcess second = teller(server.url(), "txcache.shared.timeout=500ms");
    for (int id = 1; id <= 3; id++) {
      share(first, "balance " + id, server);
    }
    assertThat(second.ask("problems")).isEqualTo(HEALTHY);

    server.daemon().pause();
    database.execute("UPDATE account SET balance = 7 WHERE id IN (1, 2)");
    assertThat(second.ask("present 1")).isEqualTo("7 database");
    for (int id = 10; id < 20; id++) {
      assertThat(second.ask("present " + id)).isEqualTo("100 database");
    }
    assertThat(second.ask("problems")).contains(server.address() + " is not in use");
    server.daemon().resume();

    Polls.soon().until(() -> second.ask("problems").equals(HEALTHY));
    assertThat(second.ask("balance 2")).isEqualTo("7 database");
    assertThat(second.ask("balance 3")).isEqualTo("100 shared");
  }

  @Test
  @Tag("slow")
  void aCutFeedServesNothingOldShowsInHealthAndRecovers() throws Exception {
    Relay serversFeed = own(new Relay(database));
    Relay tellersLink = own(new Relay(database));
    ServerNode server = own(ServerNode.started(serversFeed.url()));
    TellerProcess first = teller(server.url(), PATIENT);
    TellerProcess second =
        own(
            new TellerProcess(
                tellersLink.url(),
                folder.resolve("none"),
                "txcache.shared.url=" + server.url(),
                PATIENT));
    int id = 0;
    for (boolean silently : new boolean[] {false, true}) {
      share(first, "balance " + ++id, server);
      share(first, "balance " + (100 + id), server);
      serversFeed.cutFeed(silently);
      database.execute("UPDATE account SET balance = 7 WHERE id = " + id);

      assertThat(second.ask("present " + id)).isEqualTo("7 database");
      assertThat(second.ask("present " + (100 + id))).isEqualTo("100 shared");
      Polls.soon().until(() -> server.get("/health").startsWith("503 DEGRADED"));
      serversFeed.mendFeed();
      Polls.soon().until(() -> server.get("/health").startsWith("200 UP"));
    }

    for (boolean silently : new boolean[] {false, true}) {
      share(first, "balance " + ++id, server);
      share(first, "balance " + (100 + id), server);
      tellersLink.cutFeed(silently);
      database.execute("UPDATE account SET balance = 7 WHERE id = " + id);

      Polls.soon().until(() -> second.ask("problems").contains("the feed"));
      assertThat(second.ask("balance " + id)).isEqualTo("7 database");
      tellersLink.mendFeed();
      Polls.soon().until(() -> second.ask("problems").equals(HEALTHY));
      assertThat(second.ask("balance " + (100 + id))).isEqualTo("100 shared");
    }
  }

  @Test
  void thePropertyChoosesValkeyOrRedis() {
    List<RedisNode> cluster = RedisNode.cluster("valkey");
    cluster.forEach(this::own);
    for (List<RedisNode> tier : List.of(cluster, List.of(own(new RedisNode("redis"))))) {
      TellerProcess first = teller("redis://" + tier.get(0).address(), PATIENT);
      TellerProcess second = teller("redis://" + tier.get(0).address(), PATIENT);
      // On a busy machine, a new JVM's Lettuce can take longer to connect than its first call
      // waits.
      AtomicInteger id = new AtomicInteger();
      assertThat(first.ask("balance 1")).isEqualTo("100 database");
      Polls.soon()
          .until(
              () -> {
                assertThat(first.ask("balance " + (id.incrementAndGet() + 1)))
                    .isEqualTo("100 database");
                return second.ask("balance " + id).equals("100 shared");
              });
      assertThat(tier).anyMatch(node -> node.writes() > 0);
      database.execute("UPDATE account SET balance = 7 WHERE id = " + id);
      assertThat(second.ask("present " + id)).isEqualTo("7 database");
      database.execute("UPDATE account SET balance = 100 WHERE id = " + id);
    }
  }

  /** Set {@code -Dchaos.rounds} for a longer run. Each round kills, pauses and stops a server. */
  @Test
  @Timeout(value = 1, unit = TimeUnit.HOURS)
  @Tag("slow")
  void noSumIsWrongWhileServersAreKilledPausedAndRestarted() throws Exception {
    List<ServerNode> servers =
        Stream.of("a", "b")
            .map(name -> own(ServerNode.started(database.url(), "--file", folder.resolve(name))))
            .toList();
    String url = servers.get(0).url() + "," + servers.get(1).address();
    // Their near caches are too small for the accounts, so that they keep asking the servers.
    List<TellerProcess> tellers =
        Stream.generate(() -> teller(url, "txcache.max-size=64KB")).limit(3).toList();
    Path script =
        Files.writeString(
            folder.resolve("transfer.sql"),
            """
        \\set a random(1, %d)
        \\set b random(:a + 1, %d)
        \\set amount random(-9, 9)
        BEGIN;
        UPDATE account SET balance = balance - :amount WHERE id = :a;
        UPDATE account SET balance = balance + :amount WHERE id = :b;
        END;
        """
                .formatted(Teller.ACCOUNTS - 1, Teller.ACCOUNTS));
    tellers.forEach(teller -> teller.ask("audit"));
    Daemon writers =
        own(
            new Daemon(
                Map.of(),
                List.of(
                    database.cluster().program("pgbench"),
                    "-n",
                    "-c",
                    2,
                    "-R",
                    100,
                    "-T",
                    3600,
                    "--random-seed=1",
                    "-f",
                    script,
                    database.cluster().connectionString(database.name()))));

    int rounds = TestOptions.count("chaos.rounds", 2);
    for (int round = 0; round < rounds; round++) {
      ServerNode victim = servers.get(round % 2);
      ServerNode other = servers.get(1 - round % 2);
      endure(tellers, victim, victim.daemon()::kill, victim::start);
      endure(tellers, other, other.daemon()::pause, other.daemon()::resume);
      endure(tellers, victim, victim.daemon()::stop, victim::start);
    }

    assertThat(writers.process().isAlive()).as(writers.log()).isTrue();
    assertThat(
            Integer.parseInt(database.query("SELECT count(*) FROM account WHERE balance <> 100")))
        .isGreaterThan(100);
    System.out.printf(
        "%d faults, %d right sums, %d shared hits%n",
        3 * rounds,
        tellers.stream().mapToLong(teller -> teller.count("sums")).sum(),
        tellers.stream().mapToLong(teller -> teller.count("hits")).sum());
  }

  private static void endure(
      List<TellerProcess> tellers, ServerNode server, Runnable fault, Runnable repair) {
    fault.run();
    tellers.forEach(
        teller -> Polls.soon().until(() -> teller.ask("problems").contains(server.address())));
    awaitProgress(tellers);
    repair.run();
    tellers.forEach(teller -> Polls.soon().until(() -> teller.ask("problems").equals(HEALTHY)));
    awaitProgress(tellers);
    assertThat(server.metric("hits_total")).isPositive();
  }

  private static void awaitProgress(List<TellerProcess> tellers) {
    List<long[]> before =
        tellers.stream()
            .map(teller -> new long[] {teller.count("sums"), teller.count("hits")})
            .toList();
    for (int i = 0; i < tellers.size(); i++) {
      TellerProcess teller = tellers.get(i);
      long[] earlier = before.get(i);
      Polls.soon()
          .until(
              () ->
                  !teller.ask("faults").equals("[]")
                      || (teller.count("sums") > earlier[0] + 10
                          && teller.count("hits") > earlier[1] + 500));
      assertThat(teller.ask("faults")).isEqualTo("[]");
    }
  }

  /** Returns a miss's result, once the server has it. */
  private static String share(TellerProcess teller, String command, ServerNode server) {
    long before = server.writes();
    String reply = teller.ask(command);
    assertThat(reply).endsWith(" database");
    Polls.soon().until(() -> server.writes() > before);
    return reply.substring(0, reply.lastIndexOf(' '));
  }

  private TellerProcess teller(String url, String property) {
    return own(
        new TellerProcess(
            database.url(), folder.resolve("none"), "txcache.shared.url=" + url, property));
  }

  private TellerProcess build(String name, String edition, ServerNode server) throws IOException {
    Path classes = Files.createDirectory(folder.resolve(name));
    Path source =
        Files.writeString(
            folder.resolve(Teller.EDITION + ".java"), "public record " + Teller.EDITION + edition);
    assertThat(
            ToolProvider.getSystemJavaCompiler()
                .run(null, null, null, "-proc:none", "-d", classes.toString(), source.toString()))
        .isZero();
    return own(
        new TellerProcess(database.url(), classes, "txcache.shared.url=" + server.url(), PATIENT));
  }

  private <T extends AutoCloseable> T own(T resource) {
    started.addFirst(resource);
    return resource;
  }
}
