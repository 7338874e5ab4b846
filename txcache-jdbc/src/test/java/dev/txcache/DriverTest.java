package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import com.zaxxer.hikari.pool.ProxyConnection;
import com.zaxxer.hikari.util.Credentials;
import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.postgresql.ds.PGSimpleDataSource;

/** The {@code jdbc:txcache:postgresql:} driver, and data sources other than HikariCP. */
class DriverTest {
  private static final String VALUE = "SELECT v FROM t";

  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 1 v");

  private final String url = app.database.url().replace("jdbc:", "jdbc:txcache:");

  @Test
  void connectionsShareACache() throws SQLException {
    try (Connection first = DriverManager.getConnection(url + "&txcache.max-size=8MB");
        Connection second = DriverManager.getConnection(url + "&txcache.max-size=8MB")) {
      Probe value = new Probe(TxCache.of(first), () -> Sql.query(first, VALUE)).loads("1");
      Sql.execute(second, "UPDATE t SET v = 2");
      value.loads("2");
      assertThat(TxCache.of(second).statistics().hits()).isEqualTo(2);

      first.setAutoCommit(false);
      first.setReadOnly(true);
      for (int v = 2; v < 5; v++) {
        assertThat(App.NOW.get(value::call)).isEqualTo("" + v);
        app.database.execute("UPDATE t SET v = v + 1");
        assertThat(Sql.query(first, VALUE)).isEqualTo("" + v);
        first.commit();
      }
    }
  }

  @Test
  void itWorksInsideAPool() throws Exception {
    try (HikariDataSource pool = app.database.pool(2)) {
      pool.setJdbcUrl(url);
      Probe value;
      try (Connection connection = pool.getConnection()) {
        value = new Probe(TxCache.of(connection), () -> Sql.query(pool, VALUE));
      }
      value.loads("1");
      try (Connection writer = pool.getConnection()) {
        writer.setAutoCommit(false);
        Sql.execute(writer, "UPDATE t SET v = 2");
        value.misses("1");
        TransactionTest.onAnotherThread(() -> value.hits("1"));
        writer.commit();
      }
      value.loads("2");

      try (TxCacheDataSource twice = new TxCacheDataSource(pool)) {
        assertThatThrownBy(twice::getConnection).hasMessageContaining("twice");
      }
    }
  }

  @Test
  void aFeedEndsWithItsConnectionsAndComesBackWithThem() throws SQLException {
    AtomicReference<Connection> current = new AtomicReference<>();
    Probe value;
    try (Connection connection = DriverManager.getConnection(url)) {
      assertThat(feeds()).as("before any use of the cache").isEqualTo("0");
      current.set(connection);
      value = new Probe(TxCache.of(connection), () -> Sql.query(current.get(), VALUE)).loads("1");
      assertThat(feeds()).isEqualTo("1");
    }
    await().until(() -> feeds().equals("0"));

    app.database.execute("UPDATE t SET v = 2");
    try (Connection connection = DriverManager.getConnection(url)) {
      current.set(connection);
      await().untilAsserted(() -> value.hits("2"));
      connection.abort(Runnable::run);
    }
    await().until(() -> feeds().equals("0"));
  }

  @Test
  void aFeedEndsWithConnectionsThatDieUnclosed() throws SQLException {
    Connection aborted = DriverManager.getConnection(url);
    aborted.setReadOnly(true);
    aborted.setAutoCommit(false);
    valueOn(aborted).loads("1");
    aborted.abort(Runnable::run);

    Connection killed = DriverManager.getConnection(url);
    assertThatThrownBy(() -> Sql.query(killed, "SELECT pg_terminate_backend(pg_backend_pid())"))
        .hasMessageContaining("terminating connection");
    await().until(() -> feeds().equals("0"));
  }

  @Test
  void anyNumberOfSettingsCanBeUsed() throws SQLException {
    List<Connection> open = new ArrayList<>();
    try {
      for (int i = 0; i < 65; i++) {
        open.add(DriverManager.getConnection(url + "&socketTimeout=9" + i));
      }
      valueOn(open.get(0)).loads("1");
      valueOn(open.get(64)).misses("1").misses("1");
    } finally {
      for (Connection connection : open) {
        connection.close();
      }
    }
    for (int i = 0; i < 3; i++) {
      try (Connection connection = DriverManager.getConnection(url + "&socketTimeout=8" + i)) {
        valueOn(connection).loads("1");
      }
    }
    await().until(() -> feeds().equals("0"));
  }

  private static Probe valueOn(Connection connection) throws SQLException {
    return new Probe(TxCache.of(connection), () -> Sql.query(connection, VALUE));
  }

  private String feeds() {
    return app.database.query(
        "SELECT count(*) FROM pg_stat_activity"
            + " WHERE application_name = 'txcache-feed' AND datname = current_database()");
  }

  @Test
  void theFeedLogsInAsThePoolDoes() throws Exception {
    String role = app.database.name() + "_login";
    app.database.execute(
        "CREATE ROLE %1$s LOGIN PASSWORD '%1$s'".formatted(role),
        "GRANT ALL ON t TO " + role,
        "GRANT EXECUTE ON FUNCTION txcache.feed TO " + role);
    Credentials credentials = Credentials.of(role, role);
    List<HikariDataSource> pools = new ArrayList<>();
    pools.add(
        new HikariDataSource() {
          @Override
          public Credentials getCredentials() {
            return credentials;
          }
        });
    // HikariCP 7 has credentials providers.
    for (Method setter : HikariDataSource.class.getMethods()) {
      if (setter.getName().equals("setCredentialsProvider")) {
        HikariDataSource pool = new HikariDataSource();
        setter.invoke(
            pool,
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                setter.getParameterTypes(),
                (proxy, method, arguments) ->
                    method.getName().equals("getCredentials") ? credentials : "provider"));
        pools.add(pool);
      }
    }
    for (HikariDataSource pool : pools) {
      try (pool) {
        app.database.execute("UPDATE t SET v = 1");
        pool.setJdbcUrl(app.database.url().replaceFirst("\\?.*", ""));
        pool.setMaximumPoolSize(1);
        pool.addDataSourceProperty("password", "outdated");
        assertCachesOver(pool);
      }
    }
  }

  @Test
  void thePoolsOwnConnectionCanBeUnwrappedAndEvicted() throws SQLException {
    try (Connection connection = app.source.getConnection()) {
      Sql.execute(connection, "SET ROLE pg_monitor");
      app.pool.evictConnection(connection.unwrap(ProxyConnection.class));
    }
    assertThat(Sql.query(app.source, "SHOW role")).isEqualTo("none");
  }

  @ParameterizedTest
  @CsvSource({
    "txcache.max-lag=soon, not a duration",
    "txcache.max-size=big, not a size",
    "txcache.size=1, no setting"
  })
  void aBadSettingIsNamed(String setting, String message) {
    assertThatThrownBy(() -> DriverManager.getConnection(url + "&" + setting))
        .isInstanceOf(SQLException.class)
        .hasMessageContaining(message);
  }

  @Test
  void aPoolThatIsNotRecognisedLosesNoConnectionToTheFeed() throws SQLException {
    app.pool.setMaximumPoolSize(1);
    DataSource opaque =
        (DataSource)
            Proxy.newProxyInstance(
                getClass().getClassLoader(),
                new Class<?>[] {DataSource.class},
                (proxy, method, arguments) -> method.invoke(app.pool, arguments));
    assertCachesOver(opaque);
  }

  @Test
  void aSourceThatChoosesByTheCallerIsAskedAtOnceAndEachTime() throws SQLException {
    app.database.execute("CREATE SCHEMA s", "CREATE TABLE s.t AS SELECT 9 v");
    AtomicReference<String> schema = new AtomicReference<>("public");
    DataSource choosing =
        new PGSimpleDataSource() {
          @Override
          public String getUrl() {
            return app.database.url() + "&currentSchema=" + schema.get();
          }
        };
    try (TxCacheDataSource source = new TxCacheDataSource(choosing)) {
      Probe value = new Probe(source.cache(), () -> Sql.query(source, VALUE)).loads("1");
      schema.set("s");
      value.loads("9");
      try (Connection early = source.getConnection()) {
        schema.set("public");
        assertThat(Sql.query(early, VALUE)).isEqualTo("9");
      }
      value.hits("1");
    }
  }

  @Test
  void itNeedsNoPool() throws SQLException {
    PGSimpleDataSource plain = new PGSimpleDataSource();
    plain.setUrl(app.database.url());
    assertCachesOver(plain);
  }

  private static void assertCachesOver(DataSource target) throws SQLException {
    try (TxCacheDataSource source = new TxCacheDataSource(target)) {
      Probe value = new Probe(source.cache(), () -> Sql.query(source, VALUE)).loads("1");
      Sql.execute(source, "UPDATE t SET v = 2");
      value.loads("2");
    }
  }
}
