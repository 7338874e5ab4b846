package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.io.ByteArrayInputStream;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.sql.Statement;
import java.util.Collections;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicReference;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.postgresql.PGConnection;

/** Pools and wrappers beneath TxCache whose statements do less than pgjdbc's. */
class WrappersBeneathTest {
  private interface Interceptor {
    Object intercept(Method method, Callable<Object> proceed) throws Exception;
  }

  @RegisterExtension
  final App app = App.with("CREATE TABLE t AS SELECT 7 AS n", "CREATE TABLE log (bytes bytea)");

  /** The statements of Druid and of P6Spy leave that method to JDBC's default. */
  @Test
  void aMissNeedsNoLargeUpdateCount() throws SQLException {
    try (TxCacheDataSource source =
        over(
            (method, proceed) -> {
              if (method.getName().equals("getLargeUpdateCount")) {
                throw new UnsupportedOperationException("getLargeUpdateCount not implemented");
              }
              return proceed.call();
            })) {
      new Probe(source.cache(), () -> Sql.query(source, "SELECT n FROM t")).loads("7");
    }
  }

  @Test
  void aStatementThatRefusesToBeUnwrappedStillRuns() throws SQLException {
    try (TxCacheDataSource source =
        over(
            (method, proceed) -> {
              if (method.getName().equals("isWrapperFor")) {
                throw new SQLFeatureNotSupportedException();
              }
              return proceed.call();
            })) {
      assertThat(Sql.query(source, "SELECT n FROM t")).isEqualTo("7");
    }
  }

  @Test
  void aStreamIsNotSentTwiceWhereTheParametersCannotBeSeen() throws SQLException {
    try (TxCacheDataSource source =
        over(
            (method, proceed) ->
                method.getName().equals("isWrapperFor") ? false : proceed.call())) {
      SqlSupplier<String> write =
          () -> {
            try (Connection connection = source.getConnection();
                PreparedStatement insert =
                    connection.prepareStatement(
                        "WITH i AS (INSERT INTO log VALUES (?) RETURNING bytes) TABLE i")) {
              insert.setBinaryStream(1, new ByteArrayInputStream(new byte[] {1, 2, 3, 4}), 2);
              return Sql.text(insert.executeQuery());
            }
          };
      new Probe(source.cache(), write).call();
      assertThat(app.database.query("SELECT encode(bytes, 'hex') FROM log")).isEqualTo("0102");
    }
  }

  @Test
  void aFallbackForAConnectionThatWasClosedBeneathIsNotStored() throws SQLException {
    AtomicReference<Connection> lent = new AtomicReference<>();
    AtomicBoolean closes = new AtomicBoolean(true);
    try (TxCacheDataSource source =
        over(
            (method, proceed) -> {
              Object result = proceed.call();
              if (result instanceof ResultSet rows) {
                lent.set(
                    (Connection) rows.getStatement().getConnection().unwrap(PGConnection.class));
              }
              return result;
            })) {
      Probe probe =
          new Probe(
              source.cache(),
              () -> {
                try (Connection connection = source.getConnection();
                    PreparedStatement query = connection.prepareStatement("SELECT n FROM t")) {
                  query.executeQuery().close();
                  if (closes.getAndSet(false)) {
                    // As a pool does with a connection that it takes for abandoned.
                    lent.get().abort(Runnable::run);
                  }
                  return Sql.text(query.executeQuery());
                } catch (SQLException e) {
                  return "fallback";
                }
              });
      assertThat(probe.call()).isEqualTo("fallback");
      assertThat(probe.call()).isEqualTo("7");
    }
  }

  @Test
  void aQueryWithAsManyParametersAsPgjdbcAllowsStillRuns() throws SQLException {
    int count = 65_535;
    String sql =
        "SELECT n FROM t WHERE n IN (" + String.join(",", Collections.nCopies(count, "?")) + ")";
    Object[] values = Collections.nCopies(count, 7).toArray();
    assertThat(Sql.query(app.pool, sql, values)).isEqualTo("7");
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
      assertThat(Sql.query(connection, sql, values)).isEqualTo("7");
    }
  }

  private TxCacheDataSource over(Interceptor onStatements) {
    return new TxCacheDataSource(
        wrap(DataSource.class, app.pool, onStatements),
        TxCacheOptions.defaults().withFeedDataSource(app.pool));
  }

  private static <T> T wrap(Class<T> type, Object target, Interceptor onStatements) {
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              Callable<Object> proceed =
                  () -> {
                    try {
                      return method.invoke(target, arguments);
                    } catch (InvocationTargetException e) {
                      throw (Exception) e.getCause();
                    }
                  };
              if (target instanceof Statement) {
                return onStatements.intercept(method, proceed);
              }
              return method.getName().matches("getConnection|prepareStatement|createStatement")
                  ? wrap(method.getReturnType(), proceed.call(), onStatements)
                  : proceed.call();
            }));
  }
}
