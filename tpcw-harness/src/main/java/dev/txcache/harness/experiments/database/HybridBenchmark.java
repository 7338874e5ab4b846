package dev.txcache.harness.experiments.database;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.Freshness;
import dev.txcache.TxCacheDataSource;
import dev.txcache.harness.contenders.Node;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.contenders.Turn;
import dev.txcache.harness.engine.Client;
import dev.txcache.harness.engine.Draws;
import dev.txcache.harness.engine.Load;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.PrivateServer;
import dev.txcache.harness.engine.Progress;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Round;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.report.Figures;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.time.Duration;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import javax.sql.DataSource;

/**
 * Long reads among short writes, under three ways to keep the reads right.
 *
 * <p>Each customer has ten accounts, and an update moves money between two of them. An analytic
 * transaction totals the accounts of a range of customers, in ten statements.
 */
public final class HybridBenchmark {
  private static final String PART = "Hybrid";
  private static final int ACCOUNTS = 10;
  private static final int BALANCE = 1000;
  private static final String ANALYTIC = "analytic commits/s";
  private static final String ABORTED = "analytic aborts %";
  private static final String TOTAL = "all commits/s";

  private enum Way {
    PINS("TxCache pins"),
    SERIALIZABLE("SERIALIZABLE"),
    VALIDATION("Silo-style validation");

    final String label;

    Way(String label) {
      this.label = label;
    }
  }

  private enum Outcome {
    ANALYTIC_COMMIT,
    ANALYTIC_ABORT,
    UPDATE_COMMIT,
    UPDATE_ABORT
  }

  private record Sums(long balances, long versions) {}

  private static final class Worker implements Client {
    private final Way way;
    private final DataSource source;
    private final int customers;
    private final int read;
    private final Draws draw;
    private Outcome outcome = Outcome.UPDATE_COMMIT;

    Worker(Way way, DataSource source, int customers, int percent, Draws draw) {
      this.way = way;
      this.source = source;
      this.customers = customers;
      this.read = customers * percent / 100;
      this.draw = draw;
    }

    @Override
    public boolean request() throws SQLException {
      boolean isAnalytic = draw.percent(20);
      outcome = isAnalytic ? Outcome.ANALYTIC_ABORT : Outcome.UPDATE_ABORT;
      try {
        return (way == Way.PINS && isAnalytic)
            ? Freshness.staleness(Duration.ZERO).get(() -> transact(true))
            : transact(isAnalytic);
      } catch (SQLException e) {
        if (!"40001".equals(e.getSQLState())) {
          throw e;
        }
        return true;
      }
    }

    @Override
    public String lastKind() {
      return outcome.name();
    }

    private boolean transact(boolean isAnalytic) throws SQLException {
      try (Connection connection = source.getConnection()) {
        connection.setReadOnly(isAnalytic);
        connection.setAutoCommit(false);
        return isAnalytic ? total(connection) : transfer(connection);
      }
    }

    private boolean transfer(Connection connection) throws SQLException {
      int customer = draw.between(1, customers);
      int lower = draw.between(0, ACCOUNTS - 2);
      int amount = draw.between(-100, 100);
      // The lower account first, so that two transfers cannot deadlock.
      try (PreparedStatement update =
          connection.prepareStatement(
              "UPDATE account SET balance = balance + ?, version = version + 1 WHERE id = ?")) {
        for (int account : List.of(lower, draw.between(lower + 1, ACCOUNTS - 1))) {
          update.setInt(1, account == lower ? amount : -amount);
          update.setInt(2, account * customers + customer);
          update.executeUpdate();
        }
      }
      connection.commit();
      outcome = Outcome.UPDATE_COMMIT;
      return true;
    }

    private boolean total(Connection connection) throws SQLException {
      int first = draw.between(1, customers - read + 1);
      Sums sums = scan(connection, first);
      // Versions only rise, so their sum is the same only if no row that was read has changed.
      if (way == Way.VALIDATION && scan(connection, first).versions != sums.versions) {
        connection.rollback();
        return true;
      }
      connection.commit();
      outcome = Outcome.ANALYTIC_COMMIT;
      return sums.balances == (long) BALANCE * ACCOUNTS * read;
    }

    private Sums scan(Connection connection, int first) throws SQLException {
      Sums sums = new Sums(0, 0);
      try (PreparedStatement query =
          connection.prepareStatement(
              "SELECT sum(balance), sum(version) FROM account WHERE id >= ? AND id < ?")) {
        for (int account = 0; account < ACCOUNTS; account++) {
          query.setInt(1, account * customers + first);
          query.setInt(2, account * customers + first + read);
          try (ResultSet row = query.executeQuery()) {
            row.next();
            sums = new Sums(sums.balances + row.getLong(1), sums.versions + row.getLong(2));
          }
        }
      }
      return sums;
    }
  }

  private HybridBenchmark() {}

  public static Results run(Setup setup) throws Exception {
    int customers = setup.size().of(100, 10_000, 10_000);
    List<Integer> percents =
        setup.size().of(List.of(1, 60), List.of(1, 5, 20, 60), List.of(1, 5, 10, 20, 40, 60));
    int rounds = setup.size().of(1, 3, 5);
    Pace pace = setup.pace(setup.size().seconds(0.2, 1.5, 10));
    try (Resources resources = new Resources()) {
      Server server = resources.add(setup.server(PrivateServer.Kind.EXTENSION));
      Map<Way, DataSource> sources = new EnumMap<>(Way.class);
      for (Way way : Way.values()) {
        sources.put(way, open(way, server, customers, setup, resources));
      }
      Results results =
          Results.begin(
              "hybrid",
              Figures.text(
                  "%s. One transaction in five totals a share of %,d rows in ten statements, and the others update two rows. None is tried again."
                      + " Validation reads at READ COMMITTED, and reads the rows' versions again before it commits. The three take turns for %d rounds of %s s, after one to warm up.",
                  setup.describeLoad(),
                  customers * ACCOUNTS,
                  rounds,
                  Figures.seconds(pace.length())),
              server.describe());
      Progress progress = new Progress("Running", (long) percents.size() * rounds + 1);
      for (int turn = -1; turn < percents.size() * rounds; turn++) {
        int percent = percents.get(Math.max(0, turn) % percents.size());
        for (Map.Entry<Way, DataSource> way : sources.entrySet()) {
          long stream = (long) turn * setup.clients();
          Round round =
              Load.run(
                  IntStream.range(0, setup.clients())
                      .mapToObj(
                          number ->
                              new Worker(
                                  way.getKey(),
                                  way.getValue(),
                                  customers,
                                  percent,
                                  new Draws(setup.seed(), stream + number)))
                      .toList(),
                  pace);
          if (turn >= 0) {
            add(results.row(PART, way.getKey().label, percent), round);
          } else if (round.wrong() + round.errors() > 0) {
            throw new IllegalStateException(
                way.getKey().label + " has failed or been wrong while warming up.");
          }
        }
        progress.advance(1);
      }
      results.lines(PART, "% of rows read", ANALYTIC, ABORTED, TOTAL);
      results.judgeNone("No error", results.all(PART, Turn.ERRORS));
      results.judgeNone("No total that commits is wrong", results.all(PART, Turn.ANOMALIES));
      results
          .published()
          .add(
              "Kim et al., ERMIA, on TPC-E in memory: Silo commits 65% as many analytic transactions as snapshot isolation at 1% of the rows, and sharply fewer after."
                  + " At 60% it has 59% of the total throughput. Serializable snapshot isolation has 83% of plain snapshot isolation's. Its analytic transactions also logged a row; ours only read, so SERIALIZABLE has little cause to abort them.");
      return results;
    }
  }

  private static DataSource open(
      Way way, Server server, int customers, Setup setup, Resources resources) throws SQLException {
    String url = server.create();
    Sql.execute(
        url,
        "CREATE TABLE account (id int PRIMARY KEY, balance int, version int) WITH (fillfactor = 90)",
        "INSERT INTO account SELECT id, %d, 0 FROM generate_series(1, %d) id"
            .formatted(BALANCE, customers * ACCOUNTS),
        "VACUUM ANALYZE account");
    HikariDataSource pool = resources.add(Sql.pool(url, setup.clients()));
    pool.setTransactionIsolation(
        way == Way.SERIALIZABLE ? "TRANSACTION_SERIALIZABLE" : "TRANSACTION_READ_COMMITTED");
    if (way != Way.PINS) {
      return pool;
    }
    TxCacheDataSource pinned = resources.add(new TxCacheDataSource(pool));
    Node.requireCaching(pinned.cache());
    return pinned;
  }

  private static void add(Row row, Round round) {
    double commits = round.perSecond(Outcome.ANALYTIC_COMMIT.name());
    double aborts = round.perSecond(Outcome.ANALYTIC_ABORT.name());
    row.add(ANALYTIC, commits);
    row.add(ABORTED, aborts == 0 ? 0 : 100 * aborts / (commits + aborts));
    row.add("update aborts/s", round.perSecond(Outcome.UPDATE_ABORT.name()));
    row.add(TOTAL, commits + round.perSecond(Outcome.UPDATE_COMMIT.name()));
    row.add(Turn.ANOMALIES, (double) round.wrong());
    row.add(Turn.ERRORS, (double) round.errors());
  }
}
