package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.postgresql.PGConnection;
import org.postgresql.PGStatement;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.ds.PGSimpleDataSource;
import org.postgresql.largeobject.LargeObject;
import org.postgresql.largeobject.LargeObjectManager;

/** What pgjdbc offers beyond JDBC: its interfaces, COPY, large objects and settings. */
class PgjdbcApiTest {
  private static final String SUM = "SELECT sum(v) FROM t";

  @RegisterExtension
  final App app = App.with("CREATE TABLE t AS SELECT 1 v", "CREATE TABLE u AS SELECT 5 v");

  private final String url = app.database.url().replace("jdbc:", "jdbc:txcache:");

  private static String copyOut(CopyManager copy) throws SQLException {
    StringWriter text = new StringWriter();
    try {
      copy.copyOut("COPY u TO STDOUT", text);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return text.toString().strip();
  }

  @Test
  void castsWorkWhereTheyWouldWithoutTxCache() throws SQLException {
    PGSimpleDataSource plain = new PGSimpleDataSource();
    plain.setUrl(app.database.url());
    try (TxCacheDataSource source = new TxCacheDataSource(plain);
        Connection fromSource = source.getConnection();
        Connection fromDriver = DriverManager.getConnection(url);
        Connection pooled = app.source.getConnection()) {
      for (Connection connection : List.of(fromDriver, fromSource)) {
        assertThat(((PGConnection) connection).getBackendPID())
            .hasToString(Sql.query(connection, "SELECT pg_backend_pid()"));
        assertThat(connection.getMetaData().getConnection()).isSameAs(connection);
        for (Statement statement :
            List.of(
                connection.createStatement(),
                connection.prepareStatement(SUM),
                connection.prepareCall(SUM))) {
          ((PGStatement) statement).setPrepareThreshold(3);
          assertThat(((PGStatement) statement).getPrepareThreshold()).isEqualTo(3);
          assertThat(statement.getConnection()).isSameAs(connection);
        }
        new Probe(TxCache.of(connection), () -> Sql.query(connection, SUM)).loads("1");
      }
      assertThat(pooled).isNotInstanceOf(PGConnection.class);
      assertThat(pooled.createStatement()).isNotInstanceOf(PGStatement.class);
    }
  }

  @Test
  void aStatementsThresholdHoldsAtAPin() throws SQLException {
    try (Connection connection = DriverManager.getConnection(url + "&prepareThreshold=1")) {
      new Probe(
              TxCache.of(connection),
              () -> {
                PreparedStatement query = connection.prepareStatement(SUM);
                ((PGStatement) query).setPrepareThreshold(0);
                return Sql.text(query.executeQuery());
              })
          .loads("1");
      assertThat(Sql.query(connection, "SELECT statement FROM pg_prepared_statements"))
          .doesNotContain(SUM);
    }
  }

  @Test
  void copyInvalidatesAndIsNotCached() throws Exception {
    try (Connection connection = DriverManager.getConnection(url)) {
      TxCache cache = TxCache.of(connection);
      Probe sum = new Probe(cache, () -> Sql.query(connection, SUM)).loads("1");
      int total = 1;
      for (CopyManager copy :
          List.of(
              ((PGConnection) connection).getCopyAPI(),
              connection.unwrap(PGConnection.class).getCopyAPI(),
              new CopyManager((BaseConnection) connection))) {
        copy.copyIn("COPY t FROM STDIN", new StringReader("1\n"));
        sum.loads("" + ++total);
        new Probe(cache, () -> sum.call() + copyOut(copy)).misses(total + "5").misses(total + "5");
      }
    }
  }

  @Test
  void aLargeObjectIsNotCached() throws SQLException {
    app.database.query("SELECT lo_from_bytea(7777, 'a')");
    try (Connection connection = DriverManager.getConnection(url)) {
      LargeObjectManager objects = ((PGConnection) connection).getLargeObjectAPI();
      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      new Probe(
              TxCache.of(connection),
              () -> {
                String sum = Sql.query(connection, SUM);
                try (LargeObject object = objects.open(7777L, LargeObjectManager.READ)) {
                  return sum + (char) object.read(1)[0];
                }
              })
          .misses("1a")
          .misses("1a");
    }
  }

  @Test
  void whatWasUnwrappedEarlierIsNotCachedAndReadsTheSnapshot() throws SQLException {
    Probe sum = app.probe(SUM).loads("1");
    try (Connection connection = app.source.getConnection()) {
      CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
      app.probe(() -> Sql.query(connection, SUM) + copyOut(copy)).misses("15").misses("15");

      connection.setReadOnly(true);
      connection.setAutoCommit(false);
      sum.hits("1");
      app.outside("UPDATE t SET v = 2; UPDATE u SET v = 6");
      assertThat(copyOut(copy)).isEqualTo("5");
    }
  }

  @Test
  void aSmallResultBufferBindsTheApplicationAlone() throws SQLException {
    app.database.execute("CREATE TABLE k AS SELECT i id, 0 v FROM generate_series(1, 200) i");
    try (Connection connection = DriverManager.getConnection(url + "&maxResultBuffer=200")) {
      TxCache cache = TxCache.of(connection);
      Probe one = new Probe(cache, () -> Sql.query(connection, "SELECT v FROM k WHERE id = 1"));
      one.loads("0");
      for (int v = 1; v <= 2; v++) {
        // Each row is a change, which the feed or the call that enters a pin brings.
        app.database.execute("UPDATE k SET v = v + 1");
        String expected = "" + v;
        new Probe(cache, () -> Sql.query(connection, SUM)).loads("1");
        App.NOW.get(() -> one.loads(expected));
      }
      assertThatThrownBy(() -> Sql.query(connection, "TABLE k"))
          .hasMessageContaining("maxResultBuffer");
    }
  }

  @Test
  void whatWasUnwrappedEarlierIsNotCachedBesideSqlOnAnotherConnection() throws SQLException {
    Probe sum = app.probe(SUM);
    try (Connection connection = app.source.getConnection()) {
      CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
      Probe both = app.probe(() -> sum.call() + copyOut(copy)).misses("15");
      app.outside("UPDATE u SET v = 6");
      both.misses("16").isUncacheable("unwrapped");
    }
    app.outside("UPDATE t SET v = 2");
    sum.loads("2");
  }

  @Test
  void aCopyThroughAnUnwrappedObjectShowsAtOnceInANewerTransaction() throws Exception {
    Probe sum = app.probe(SUM).loads("1");
    try (Connection connection = app.source.getConnection()) {
      CopyManager copy = connection.unwrap(PGConnection.class).getCopyAPI();
      for (int total = 2; total < 12; total++) {
        copy.copyIn("COPY t FROM STDIN", new StringReader("1\n"));
        try (Connection reader = app.readOnly()) {
          assertThat(sum.call()).isEqualTo("" + total);
          reader.commit();
        }
        String expected = "" + total;
        TransactionTest.onAnotherThread(sum::call);
        sum.hits(expected);
      }
    }
  }

  @Test
  void aCopyShowsAtOnceOnAnotherThread() throws Exception {
    try (Connection writer = DriverManager.getConnection(url);
        Connection reader = DriverManager.getConnection(url)) {
      Probe sum = new Probe(TxCache.of(reader), () -> Sql.query(reader, SUM)).loads("1");
      CopyManager copy = ((PGConnection) writer).getCopyAPI();
      for (int total = 2; total < 12; total++) {
        copy.copyIn("COPY t FROM STDIN", new StringReader("1\n"));
        String expected = "" + total;
        TransactionTest.onAnotherThread(() -> sum.loads(expected));
      }
    }
  }
}
