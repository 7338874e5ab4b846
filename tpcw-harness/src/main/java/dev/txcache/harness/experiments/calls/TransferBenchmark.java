package dev.txcache.harness.experiments.calls;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Peers;
import dev.txcache.harness.contenders.Race;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.report.Results;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Transactional;

/** Readers sum cached balances and one read by SQL, while another process moves money. */
public final class TransferBenchmark {
  private static final int BALANCE = 1000;
  private static final int READERS = 4;
  private static final String WRONG_SHARE = "wrong %";
  private static final double TARGET_HIT_RATE = 80;

  static class Accounts {
    private final JdbcClient jdbc;

    Accounts(JdbcClient jdbc) {
      this.jdbc = jdbc;
    }

    @Cacheable("balances")
    public int cachedBalance(int id) {
      return balance(id);
    }

    public int balance(int id) {
      return jdbc.sql("SELECT balance FROM account WHERE id = ?")
          .param(id)
          .query(Integer.class)
          .single();
    }

    @CacheEvict("balances")
    public void evict(int id) {}
  }

  static class Auditor {
    private final Accounts accounts;

    Auditor(Accounts accounts) {
      this.accounts = accounts;
    }

    @Transactional(readOnly = true)
    public int total() {
      return IntStream.range(1, TransferWriter.ACCOUNTS).map(accounts::cachedBalance).sum()
          + accounts.balance(TransferWriter.ACCOUNTS);
    }
  }

  private TransferBenchmark() {}

  public static Results run(Server server, Size size) throws Exception {
    Duration warmUp = size.seconds(0.2, 2, 8);
    int rounds = size.of(1, 2, 5);
    Duration length = Duration.ofSeconds(size.of(1, 1, 4));
    Results results =
        Results.begin(
            "transfer",
            "Another process makes %d transfers a second among %d accounts. %d readers sum all but one balance through a @Cacheable method and the last by SQL, in a read-only transaction that has one snapshot. Caffeine and Redis evict as soon as the writer reports a commit over a pipe. The contenders take turns for %d rounds of %d s, after one to warm up."
                .formatted(
                    TransferWriter.PER_SECOND,
                    TransferWriter.ACCOUNTS,
                    READERS,
                    rounds,
                    length.toSeconds()),
            server.describe());
    String url = server.create();
    Sql.execute(
        url,
        "CREATE TABLE account (id int PRIMARY KEY, balance int)",
        "INSERT INTO account SELECT id, %d FROM generate_series(1, %d) id"
            .formatted(BALANCE, TransferWriter.ACCOUNTS),
        "VACUUM ANALYZE");

    try (Resources nodes = new Resources()) {
      List<Race.Entrant> entrants = new ArrayList<>();
      List<Accounts> evicting = new ArrayList<>();
      for (Contender contender :
          Contender.available(
              Contender.NO_CACHE, Contender.CAFFEINE, Contender.REDIS, Contender.TXCACHE)) {
        List<Class<?>> beans = new ArrayList<>(List.of(Accounts.class, Auditor.class));
        if (!contender.isTxCache()) {
          beans.addAll(List.of(Peers.TwoPools.class, Peers.CountingCaffeine.class));
        }
        Node node = nodes.add(new Node(contender, url, beans));
        Auditor auditor = node.bean(Auditor.class);
        Client reader = () -> auditor.total() == TransferWriter.ACCOUNTS * BALANCE;
        entrants.add(
            new Race.Entrant(
                results.row("", contender.label()), node, Collections.nCopies(READERS, reader)));
        if (contender.needsEvictions()) {
          evicting.add(node.bean(Accounts.class));
        }
      }
      double rate;
      try (TransferWriter writer =
          new TransferWriter(url, id -> evicting.forEach(accounts -> accounts.evict(id)))) {
        Race.run(
            entrants,
            Pace.closedLoop(warmUp),
            rounds,
            Pace.closedLoop(length),
            (turn, row) -> {
              turn.addSpeed(row);
              row.add(
                  WRONG_SHARE,
                  100.0
                      * (double) turn.round().wrong()
                      / (double) Math.max(1, turn.round().answered()));
            });
        rate = writer.perSecond();
      }
      results.add("Writer", Turn.THROUGHPUT, rate);
    }

    String name = Contender.TXCACHE.label();
    results.bars("", WRONG_SHARE, Turn.THROUGHPUT);
    results.judgeNone("TxCache gets no sum wrong", results.get(name, Turn.ANOMALIES));
    results.judgeNone("TxCache fails no request", results.get(name, Turn.ERRORS));
    results.judge(
        "TxCache's hit rate is above 80%",
        results.get(name, Turn.HIT_RATE), rate -> rate > TARGET_HIT_RATE);
    return results;
  }
}
