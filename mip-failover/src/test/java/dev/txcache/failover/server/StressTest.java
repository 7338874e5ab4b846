package dev.txcache.failover.server;

import static dev.txcache.testing.Polls.soon;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.OutcomeUnknownException;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.site.SqlStates;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import dev.txcache.testing.TestOptions;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/**
 * Rival coordinators, outsiders and VACUUM on a dozen rows, while the servers are killed. The seed
 * fixes each actor's choices, not their timing. {@code -Dstress.kills} makes the run longer.
 */
@Tag("slow")
class StressTest {
  private static final long SEED = TestOptions.seed("stress.seed");
  private static final int KILLS = TestOptions.count("stress.kills", 4);
  private static final int REQUESTS_PER_KILL = 60;
  private static final int ACCOUNTS = 12;
  private static final String TORN =
      "SELECT count(*) FILTER (WHERE v <> (SELECT coalesce(sum(d), 0) FROM entry WHERE account = id)), count(*) FROM account";

  private final Map<String, Set<Integer>> answers = new ConcurrentHashMap<>();
  private final Map<String, Integer> errors = new ConcurrentHashMap<>();
  private final AtomicInteger requests = new AtomicInteger();
  private volatile boolean isOver;

  @Test
  @Timeout(3600)
  void everyRequestCommitsOnceAndNothingIsDamaged() throws Exception {
    try (Cluster one = new Cluster().withSiblings().start();
        Cluster two = new Cluster().withSiblings().start()) {
      List<Database> sites = List.of(setUp(one, "heap"), setUp(two, ""));
      Random random = new Random(SEED);
      List<CompletableFuture<?>> actors = new ArrayList<>();
      for (int i = 0; i < 3; i++) {
        actors.add(repeatedly(random, own -> request(sites, own)));
      }
      for (Database site : sites) {
        actors.add(repeatedly(random, own -> outsider(site, own)));
        actors.add(
            repeatedly(
                random, own -> checkAndVacuum(site, site.cluster() == two && own.nextBoolean())));
      }
      try {
        for (int kill = 1; kill <= KILLS + 1; kill++) {
          int due = kill * REQUESTS_PER_KILL;
          soon()
              .atMost(Duration.ofMinutes(3))
              .until(() -> answers.size() >= due || actors.stream().anyMatch(Future::isDone));
          if (kill <= KILLS) {
            Cluster victim = random.nextBoolean() ? one : two;
            victim.kill();
            victim.start();
          }
        }
      } finally {
        isOver = true;
      }
      actors.forEach(CompletableFuture::join);
      System.out.printf(
          "Seed %d: %d requests, %d kills; errors %s%n",
          SEED, answers.size(), KILLS, new TreeMap<>(errors));
      sites.forEach(this::verify);
    }
  }

  private static Database setUp(Cluster cluster, String checkedWal) {
    cluster.restartWith(
        "fsync = off",
        "autovacuum_naptime = 1",
        "deadlock_timeout = 200",
        "mip.lock_timeout = 700",
        "wal_consistency_checking = '" + checkedWal + "'");
    Database site = cluster.admin();
    site.execute(
        "CREATE EXTENSION amcheck",
        "CREATE TABLE account (id int PRIMARY KEY, v int, big text)",
        "ALTER TABLE account ALTER big SET STORAGE external",
        "CREATE TABLE entry (request text, account int REFERENCES account, d int, instance int, PRIMARY KEY (request, account))",
        "CREATE INDEX ON entry (account)",
        "INSERT INTO account SELECT generate_series(0, " + (ACCOUNTS - 1) + "), 0");
    return site;
  }

  private interface Actor {
    void act(Random random) throws Exception;
  }

  private CompletableFuture<?> repeatedly(Random seeds, Actor actor) {
    Random random = new Random(seeds.nextLong());
    return Shop.inBackground(
        () -> {
          while (!isOver) {
            try {
              actor.act(random);
            } catch (SQLException e) {
              tolerate(e);
            }
            LockSupport.parkNanos(MILLISECONDS.toNanos(random.nextInt(40)));
          }
          return null;
        });
  }

  /** Only what a crash, a lock or a rival explains. */
  private void tolerate(Exception error) {
    String state = SqlStates.of(error);
    assertThat(state)
        .as("seed %d: %s", SEED, error)
        .matches("08...|57P0.|55P03|40P01|40001|MP002|");
    errors.merge(state, 1, Integer::sum);
  }

  private void request(List<Database> sites, Random random) {
    String id = "r" + requests.incrementAndGet();
    int first = random.nextInt(ACCOUNTS - 1);
    List<Integer> accounts = List.of(first, random.nextInt(first + 1, ACCOUNTS));
    while (!answers.containsKey(id)) {
      List<CompletableFuture<?>> rivals = new ArrayList<>();
      for (int i = random.nextInt(3); i >= 0; i--) {
        Random own = new Random(random.nextLong());
        rivals.add(Shop.inBackground(() -> call(sites, id, accounts, own)));
      }
      rivals.forEach(CompletableFuture::join);
    }
  }

  /** At any step it may dawdle, or die: then it never reaches a site again. */
  private Void call(List<Database> sites, String id, List<Integer> accounts, Random random) {
    AtomicBoolean isDead = new AtomicBoolean();
    Faults.Hook hook =
        (step, site, connection) -> {
          LockSupport.parkNanos(
              MILLISECONDS.toNanos(random.nextInt(4) == 0 ? random.nextInt(40) : 0));
          if (isDead.get() || random.nextInt(40) == 0) {
            isDead.set(true);
            connection.abort(Runnable::run);
            throw new SQLException("The coordinator has died.", "08006");
          }
        };
    Coordinator.Builder builder =
        Coordinator.builder().sweeps(false).timeout(Duration.ofSeconds(2));
    for (int i = 0; i < sites.size(); i++) {
      builder.site("s" + i, Faults.around(Servers.unpooled(sites.get(i).url()), "s" + i, hook));
    }
    try (Coordinator coordinator = builder.build()) {
      Integer winner =
          coordinator.run(
              Request.of(id),
              Integer.class,
              instance -> {
                int tag = random.nextInt();
                for (int i = 0; i < sites.size(); i++) {
                  for (int account : accounts) {
                    change(instance.connection("s" + i), id, account, tag, random);
                  }
                }
                return tag;
              });
      answers.computeIfAbsent(id, key -> ConcurrentHashMap.newKeySet()).add(winner);
    } catch (SQLException | OutcomeUnknownException e) {
      tolerate(e);
      LockSupport.parkNanos(MILLISECONDS.toNanos(50));
    }
    return null;
  }

  private static void change(Connection connection, String id, int account, int tag, Random random)
      throws SQLException {
    String set =
        " SET v = account.v + :d"
            + (random.nextInt(3) == 0 ? ", big = repeat('" + random.nextInt(10) + "', 5000)" : "");
    List<String> steps = new ArrayList<>();
    steps.add(
        random.nextInt(5) > 0
            ? "UPDATE account" + set + " WHERE id = :a"
            : "INSERT INTO account VALUES (:a, 0) ON CONFLICT (id) DO UPDATE" + set);
    steps.add("INSERT INTO entry VALUES ('" + id + "', :a, :d, " + tag + ")");
    steps.add(
        switch (random.nextInt(8)) {
          case 0 -> "SELECT FROM account WHERE id = :a FOR UPDATE";
          case 1 -> "SELECT FROM account WHERE id = :a FOR NO KEY UPDATE";
          case 2 -> "SAVEPOINT s; UPDATE account SET v = -1 WHERE id = :a; ROLLBACK TO s";
          case 3, 4 -> "UPDATE account SET v = v WHERE id = :a";
          default -> "SELECT";
        });
    Collections.shuffle(steps, random);
    // An undone update of its own row would leave a combo command id there. See checkAndVacuum.
    if (Sql.query(connection, "SHOW wal_consistency_checking").equals("heap")) {
      steps.sort(Comparator.comparing(step -> !step.startsWith("SAVEPOINT")));
    }
    Sql.execute(
        connection,
        String.join(";", steps)
            .replace(":a", "" + account)
            .replace(":d", "" + random.nextInt(-9, 10)));
  }

  private static void outsider(Database site, Random random) throws SQLException {
    try (Connection connection = site.connect()) {
      String id = "outsider " + random.nextLong();
      int account = random.nextInt(ACCOUNTS);
      Sql.execute(connection, "SET lock_timeout = 300", "BEGIN");
      if (random.nextInt(3) == 0) {
        Sql.execute(
            connection,
            "INSERT INTO entry VALUES ('" + id + "', " + account + ", 0, 0)",
            "SELECT pg_sleep(0.02)");
      } else {
        change(connection, id, account, 0, random);
      }
      Sql.execute(connection, "COMMIT");
    }
  }

  /**
   * Only the site whose WAL is not checked freezes. On stock PostgreSQL too, that check raises a
   * false alarm when a frozen tuple with a combo command id is locked. PostgreSQL 18 also freezes
   * unasked.
   */
  private static void checkAndVacuum(Database site, boolean freezes) throws SQLException {
    try (Connection connection = site.connect()) {
      assertThat(Sql.query(connection, TORN)).as("seed %d", SEED).isEqualTo("0," + ACCOUNTS);
      Sql.execute(
          connection, freezes ? "VACUUM FREEZE account" : "VACUUM account", "SELECT pg_sleep(0.1)");
    }
  }

  private void verify(Database site) {
    assertThat(answers)
        .hasSize(requests.get())
        .allSatisfy((id, winners) -> assertThat(winners).as(id).hasSize(1));
    assertThat(
            site.query(
                    "SELECT request, instance, count(*) FROM entry WHERE request LIKE 'r%' GROUP BY 1, 2")
                .split(";", -1))
        .containsExactlyInAnyOrderElementsOf(
            answers.keySet().stream()
                .map(id -> id + "," + answers.get(id).iterator().next() + ",2")
                .toList());
    assertThat(site.query(TORN)).isEqualTo("0," + ACCOUNTS);
    assertThat(Servers.prepared(site)).isEqualTo("0");
    assertThat(site.cluster().log())
        .doesNotContain("TRAP:", "PANIC", "terminated by signal", "inconsistent page");
    Servers.assertSound(site);

    String toast =
        site.query("SELECT reltoastrelid::regclass FROM pg_class WHERE relname = 'account'");
    assertThat(site.query("SELECT count(DISTINCT chunk_id) FROM " + toast))
        .isEqualTo(site.query("SELECT count(big) FROM account"));
    String stamped = site.query("SELECT count(shadows) FROM mip.outcome");
    System.out.println(stamped + " winners had shadows");
    assertThat(Integer.parseInt(stamped)).isPositive();
  }
}
