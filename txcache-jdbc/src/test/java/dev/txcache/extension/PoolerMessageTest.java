package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.TxCacheOptions;
import dev.txcache.testing.App;
import dev.txcache.testing.PgBouncer;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.nio.file.Path;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.api.io.TempDir;
import org.postgresql.PGConnection;

/** PgBouncer stalls on a status message that it cannot get whole into its buffer of 4 KB. */
class PoolerMessageTest {
  @RegisterExtension
  final App direct = App.with("CREATE TABLE t AS SELECT i id, 1 v FROM generate_series(1, 2000) i");

  private PgBouncer bouncer;
  private App app;

  @BeforeEach
  void startBouncer(@TempDir Path folder) throws IOException {
    bouncer = new PgBouncer(direct.database, folder);
    String url = bouncer.url() + "&prepareThreshold=0&socketTimeout=10";
    app = new App(direct.database, pool -> pool.setJdbcUrl(url), TxCacheOptions.defaults());
    Polls.soon().until(() -> app.cache.problem().isEmpty());
  }

  @AfterEach
  void stopBouncer() {
    if (app != null) {
      app.close();
    }
    if (bouncer != null) {
      bouncer.close();
    }
  }

  private Probe sumOfFirst(int count) {
    Integer[] ids = IntStream.rangeClosed(1, count).boxed().toArray(Integer[]::new);
    return app.probe("SELECT sum(v) FROM t WHERE id = ANY (?)", (Object) ids);
  }

  @Test
  void aLongReportArrivesWithEveryTag() throws SQLException {
    Probe many = sumOfFirst(1000).loads("1000");
    Probe fewer = sumOfFirst(130).loads("130");
    app.outside("UPDATE t SET v = 2 WHERE id = 1001");
    many.hits("1000");
    for (int id : new int[] {131, 500, 1000}) {
      int sum = Integer.parseInt(many.call());
      app.outside("UPDATE t SET v = 2 WHERE id = " + id);
      many.loads("" + (sum + 1));
    }
    fewer.hits("130");
  }

  @Test
  void onlyAClientWithNoPoolerGetsLongPieces() throws SQLException {
    assertThat(lengthOfAPiece(direct)).isEqualTo(960);
    assertThat(lengthOfAPiece(app)).isEqualTo(45);
  }

  private static int lengthOfAPiece(App of) throws SQLException {
    Integer[] ids = IntStream.rangeClosed(1, 100).boxed().toArray(Integer[]::new);
    of.outside("UPDATE t SET v = 1");
    Probe sum = of.probe("SELECT sum(v) FROM t WHERE id = ANY (?)", (Object) ids).loads("100");
    of.outside("UPDATE t SET v = 2 WHERE id = 101");
    sum.hits("100");
    of.outside("UPDATE t SET v = 2 WHERE id = 100");
    sum.loads("101");
    // The pool lends a thread the connection that it last had.
    try (Connection connection = of.pool.getConnection()) {
      return connection.unwrap(PGConnection.class).getParameterStatus("txcache.1").length();
    }
  }

  @Test
  void aWriterHitsOnEveryBackendButNeverOverItsOwnWrites() throws SQLException {
    app.outside("CREATE TABLE other (n int)");
    Probe sum = sumOfFirst(2).loads("2");
    Deque<Connection> writers = new ArrayDeque<>();
    try {
      // Each open transaction keeps a backend, so the next gets one that has never been asked.
      while (writers.size() < 4) {
        writers.push(app.source.getConnection());
        writers.peek().setAutoCommit(false);
        Sql.execute(writers.peek(), "INSERT INTO other VALUES (1)");
        sum.hits("2");
      }
      writers.push(app.source.getConnection());
      writers.peek().setAutoCommit(false);
      Sql.execute(writers.peek(), "UPDATE t SET v = 5 WHERE id = 1");
      // Its body borrows a connection of its own, which cannot see that write.
      sum.misses("2");
    } finally {
      for (Connection writer : writers) {
        writer.close();
      }
    }
  }

  @Test
  void eachClientOfABackendHasItsIntroductionAnswered() throws SQLException {
    Probe sum = sumOfFirst(1000).loads("1000");
    try (Connection first = app.source.getConnection();
        Connection second = app.source.getConnection()) {
      for (Connection writer : List.of(first, second)) {
        // So many changes bring no news, which would pass for the answer.
        Sql.execute(writer, "UPDATE t SET v = v + 1 WHERE id <= 400");
        sum.loads(writer.equals(first) ? "1400" : "1800");
      }
      for (Connection writer : List.of(first, second)) {
        assertThat(writer.unwrap(PGConnection.class).getParameterStatus("txcache.news")).isEmpty();
      }
    }
  }

  @Test
  void aShortReportMayFallAnywhereInTheBuffer() throws SQLException {
    for (int length = 3500; length < 4100; length += 7) {
      app.probe("SELECT repeat('x', ?) FROM t WHERE id = 1", length).loads("x".repeat(length));
    }
  }

  @Test
  void aReasonKeepsItsCharacters() throws SQLException {
    for (String prefix : List.of("", "a", "aa")) {
      String name = prefix + "序".repeat(20);
      app.database.execute("CREATE SEQUENCE " + name);
      app.probe("SELECT last_value FROM " + name).isUncacheable("reads sequence " + name);
    }
    assertThat(app.cache.problem()).isEmpty();
  }
}
