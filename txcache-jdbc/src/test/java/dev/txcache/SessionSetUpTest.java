package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;

/** Cacheable calls in transactions that a pool, a data source or SQL has had a hand in. */
class SessionSetUpTest {
  private static final String VALUE = "SELECT v FROM t";

  @RegisterExtension
  final App app =
      App.with("CREATE TABLE t AS SELECT 1 v", "CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 9 v");

  private App withoutAutocommit(Consumer<HikariDataSource> setUp) {
    return new App(
        app.database, setUp.andThen(pool -> pool.setAutoCommit(false)), TxCacheOptions.defaults());
  }

  @Test
  void aPoolMayLeaveItsSetUpUncommitted() throws SQLException {
    for (Consumer<HikariDataSource> setUp :
        List.<Consumer<HikariDataSource>>of(
            pool -> pool.setSchema("s"),
            pool -> pool.setConnectionInitSql("SELECT set_config('search_path', 's', false)"))) {
      app.database.execute("UPDATE s.t SET v = 9");
      try (App manual = withoutAutocommit(setUp)) {
        Probe value = manual.probe(VALUE);
        try (Connection connection = manual.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
          assertThat(Sql.query(connection, VALUE)).isEqualTo("9");
          value.loads("9");
        }
        value.hits("9");
        manual.outside("UPDATE s.t SET v = 10");
        value.loads("10");
      }
    }
  }

  @Test
  void whatASetUpHasWrittenIsNotCommittedForIt() throws SQLException {
    try (App manual = withoutAutocommit(pool -> pool.setConnectionInitSql("UPDATE t SET v = 2"));
        Connection connection = manual.source.getConnection()) {
      assertThatThrownBy(() -> connection.setReadOnly(true)).hasMessageContaining("in the middle");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("2");
      assertThat(app.database.query(VALUE)).isEqualTo("1");
    }
  }

  @Test
  void aTenantThatIsSetLocallyOnBorrowingGetsNoOthersRows() throws SQLException {
    AtomicReference<String> schema = new AtomicReference<>();
    DataSource tenants =
        (DataSource)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {DataSource.class},
                (proxy, method, arguments) -> {
                  Object result = method.invoke(app.pool, arguments);
                  if (result instanceof Connection connection && schema.get() != null) {
                    connection.setAutoCommit(false);
                    Sql.execute(connection, "SET LOCAL search_path = " + schema.get());
                  }
                  return result;
                });
    try (TxCacheDataSource source =
        new TxCacheDataSource(tenants, TxCacheOptions.defaults().withFeedDataSource(app.pool))) {
      Probe value = new Probe(source.cache(), () -> Sql.query(source, VALUE)).loads("1");
      schema.set("s");
      value.misses("9");
    }
  }

  @Test
  void anImportedSnapshotHolds() throws SQLException {
    Probe value = app.probe(VALUE).loads("1");
    try (Connection exporter = app.database.connect()) {
      exporter.setAutoCommit(false);
      String snapshot = Sql.query(exporter, "SELECT pg_export_snapshot()");
      app.outside("UPDATE t SET v = 2");
      value.loads("2");
      for (String start :
          List.of(
              "/* c */ SET TRANSACTION",
              "SET/* a /* b */ */TRANSACTION",
              "-- c\rset session transaction",
              "SET work_mem = '2MB'; SET TRANSACTION")) {
        try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
          Sql.execute(connection, start + " SNAPSHOT '" + snapshot + "'");
          assertThat(Sql.query(connection, VALUE)).as(start).isEqualTo("1");
          app.probe(() -> Sql.query(connection, VALUE)).misses("1");
        }
      }
    }
  }

  @Test
  void aLevelThatSqlHasSetForTheSessionCounts() throws SQLException {
    Probe value = app.probe(VALUE).loads("1");
    try (Connection connection = app.readOnly()) {
      Sql.execute(
          connection, "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL SERIALIZABLE");
      connection.commit();
      value.misses("1");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("1");
      Sql.execute(connection, "RESET ALL");
      connection.commit();
      value.hits("1");
    }
  }

  @Test
  void aStatementThatNeverReachesTheServerLeavesTheSnapshot() throws SQLException {
    Probe value = app.probe(VALUE).loads("1");
    try (Connection connection = app.readOnly()) {
      value.hits("1");
      app.outside("UPDATE t SET v = 2");
      assertThatThrownBy(() -> Sql.query(connection, "SELECT ?"))
          .hasMessageContaining("parameter 1");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("1");
    }
  }

  @Test
  void aChainedTransactionHasTheLevelThatWasAskedFor() throws SQLException {
    try (Connection connection = app.readOnly()) {
      app.probe(() -> Sql.query(connection, VALUE)).loads("1");
      Sql.execute(connection, "COMMIT AND CHAIN");
      assertThat(Sql.query(connection, "SHOW transaction_isolation")).isEqualTo("read committed");
    }
  }

  @Test
  void theThreadsOwnCommitShowsWithPinsOrWithout() throws SQLException {
    assertOwnCommitsShow(app, 1);
    app.database.execute("DROP EXTENSION txcache");
    try (App uncached = new App(app.database)) {
      assertOwnCommitsShow(uncached, 4);
    }
  }

  @Test
  void withoutPinsANewSnapshotCommitsNoWriteOfTheTransactions() throws SQLException {
    app.database.execute("DROP EXTENSION txcache");
    try (App lax = withoutAutocommit(pool -> pool.addDataSourceProperty("readOnlyMode", "ignore"));
        Connection connection = lax.readOnly()) {
      lax.probe(() -> Sql.query(connection, VALUE)).misses("1");
      Sql.query(connection, "WITH gone AS (DELETE FROM s.t RETURNING v) TABLE gone");
      try (Connection writer = lax.source.getConnection()) {
        Sql.execute(writer, "UPDATE t SET v = 2");
        writer.commit();
      }
      Sql.query(connection, VALUE);
      connection.rollback();
    }
    assertThat(app.database.query("TABLE s.t")).isEqualTo("9");
  }

  private static void assertOwnCommitsShow(App on, int v) throws SQLException {
    try (Connection connection = on.readOnly()) {
      Probe value = on.probe(() -> Sql.query(connection, VALUE));
      assertThat(value.call()).isEqualTo("" + v);
      Sql.execute(on.source, "UPDATE t SET v = v + 1");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("" + (v + 1));
      on.database.execute("UPDATE t SET v = v + 1");
      assertThat(value.call()).isEqualTo("" + (v + 1));
      try (Connection writer = on.source.getConnection()) {
        writer.setAutoCommit(false);
        Sql.execute(writer, "UPDATE t SET v = v + 1");
        writer.commit();
      }
      assertThat(value.call()).isEqualTo("" + (v + 3));
    }
  }

  @Test
  void rowsFetchedFromAnEarlierSnapshotAreNotStoredAsNew() throws SQLException {
    app.database.execute("INSERT INTO t VALUES (1), (1)");
    try (Connection connection = app.readOnly();
        PreparedStatement query = connection.prepareStatement(VALUE)) {
      app.probe("SELECT count(*) FROM s.t").loads("1");
      query.setFetchSize(1);
      ResultSet rows = query.executeQuery();
      rows.next();
      Sql.execute(app.source, "UPDATE t SET v = 2");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("2;2;2");
      app.probe(() -> rows.next() + rows.getString(1)).misses("true1").misses("true1");
    }
  }

  @Test
  void theFeedDoesNotCommitWhatAPoolHasLeftOpen() throws SQLException {
    app.database.execute("CREATE TABLE lent (v int)");
    app.pool.setAutoCommit(false);
    app.pool.setConnectionInitSql("INSERT INTO lent VALUES (1)");
    DataSource opaque =
        (DataSource)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {DataSource.class},
                (proxy, method, arguments) -> method.invoke(app.pool, arguments));
    try (TxCacheDataSource source = new TxCacheDataSource(opaque)) {
      Optional<String> problem = source.cache().problem();
      assertThat(app.database.query("SELECT count(*) FROM lent")).isEqualTo("0");
      assertThat(problem.orElseThrow()).contains("withFeedDataSource");
    }
  }
}
