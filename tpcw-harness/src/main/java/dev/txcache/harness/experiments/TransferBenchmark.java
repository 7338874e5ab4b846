package dev.txcache.harness.experiments;

import dev.txcache.harness.contenders.Contender;
import dev.txcache.harness.contenders.CountingCaffeine;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.report.Results;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import org.springframework.cache.annotation.CacheEvict;
import org.springframework.cache.annotation.Cacheable;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.annotation.Transactional;

/** Readers sum cached balances and one read by SQL, while another process moves money. */
public final class TransferBenchmark {
  private static final int BALANCE = 1000;
  private static final int READERS = 4;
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

    @Transactional(readOnly = true, isolation = Isolation.REPEATABLE_READ)
    public int total() {
      return IntStream.range(1, TransferWriter.ACCOUNTS).map(accounts::cachedBalance).sum()
          + accounts.balance(TransferWriter.ACCOUNTS);
    }
  }

  private TransferBenchmark() {}

  public static Results run(Server server, boolean quick) throws Exception {
    int warmUps = quick ? 1 : 2;
    int rounds = quick ? 2 : 5;
    Duration length = Duration.ofSeconds(quick ? 1 : 4);
    Results results =
        Results.begin(
            "transfer",
            "Another process makes %d transfers a second among %d accounts. %d readers sum all but one balance through a @Cacheable method and the last by SQL, in a read-only REPEATABLE READ transaction. Caffeine and Redis evict as soon as the writer reports a commit over a pipe. The contenders take turns for %d rounds of %d s, after %d to warm up."
                .formatted(
                    TransferWriter.PER_SECOND,
                    TransferWriter.ACCOUNTS,
                    READERS,
                    rounds,
                    length.toSeconds(),
                    warmUps),
            server.describe());
    String url = server.createDatabase("transfer", "template1");
    Server.execute(
        url,
        "CREATE TABLE account (id int PRIMARY KEY, balance int)",
        "INSERT INTO account SELECT id, %d FROM generate_series(1, %d) id"
            .formatted(BALANCE, TransferWriter.ACCOUNTS),
        "VACUUM ANALYZE");

    try (Race race = new Race()) {
      List<Accounts> evicting = new ArrayList<>();
      for (Contender contender : Contender.available()) {
        Node node =
            new Node(
                contender, url, List.of(Accounts.class, Auditor.class, CountingCaffeine.class));
        Auditor auditor = node.bean(Auditor.class);
        race.enter(
            node,
            Collections.nCopies(
                READERS, () -> auditor.total() == TransferWriter.ACCOUNTS * BALANCE));
        if (contender.needsEvictions()) {
          evicting.add(node.bean(Accounts.class));
        }
      }
      double rate;
      try (TransferWriter writer =
          new TransferWriter(url, id -> evicting.forEach(accounts -> accounts.evict(id)))) {
        race.run(results, warmUps, rounds, length);
        rate = writer.perSecond();
      }
      results.add("Writer", Race.THROUGHPUT, rate);
    }

    String name = Contender.TXCACHE.label();
    results.judge("TxCache gets no sum wrong", results.get(name, Race.WRONG), wrong -> wrong == 0);
    results.judge(
        "TxCache fails no request", results.get(name, Race.ERRORS), errors -> errors == 0);
    results.judge(
        "TxCache's hit rate is above 80%",
        results.get(name, Race.HIT_RATE), rate -> rate > TARGET_HIT_RATE);
    return results;
  }
}
