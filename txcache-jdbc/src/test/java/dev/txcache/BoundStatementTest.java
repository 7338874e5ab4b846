package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.internal.pgjdbc.Proxies;
import dev.txcache.internal.statement.BoundStatement;
import dev.txcache.testing.App;
import dev.txcache.testing.RoundTrips;
import dev.txcache.testing.Sql;
import java.io.ByteArrayInputStream;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.sql.Array;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A miss sends a copy of the application's statement, which must be what that would have sent. */
class BoundStatementTest {
  private static final String ALL =
      "SELECT n, ?::text, ?::text, ?::text, ?::text, ?::text, ?::text, ?::text, ?::text, ?::text, ?::int FROM t";

  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 0 AS n");

  /** Changes each object after binding it, which pgjdbc does not see. */
  private static String queryAll(DataSource source, int number) throws SQLException {
    try (Connection connection = source.getConnection();
        PreparedStatement query = connection.prepareStatement(ALL)) {
      byte[] bytes = {1, 2};
      Timestamp time = Timestamp.valueOf("2020-01-02 03:04:05");
      int[] numbers = {3, 4};
      Array array = connection.createArrayOf("text", new String[] {"a'", null});
      query.setBytes(1, bytes);
      query.setTimestamp(2, time);
      query.setObject(3, numbers);
      query.setArray(4, array);
      query.setNull(5, Types.OTHER);
      query.setBigDecimal(6, new BigDecimal("1.50"));
      query.setObject(7, new UUID(1, 2));
      query.setString(8, "it's; ?");
      query.setBinaryStream(9, new ByteArrayInputStream(new byte[] {9}));
      query.setInt(10, number);
      bytes[0] = 7;
      time.setTime(0);
      numbers[0] = 7;
      array.free();
      return Sql.text(query.executeQuery());
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {"", "&preferQueryMode=simple", "&binaryTransfer=false", "&stringtype=unspecified"})
  void eachParameterIsSentAsItWasBoundAlongWithTheCallThatEntersThePin(String setting)
      throws SQLException {
    String url = app.database.url() + setting + "&socketFactory=" + RoundTrips.class.getName();
    TxCacheOptions options = TxCacheOptions.defaults().withFeedDataSource(app.pool);
    try (App counted =
        new App(
            app.database,
            pool -> {
              pool.setJdbcUrl(url);
              pool.setMaximumPoolSize(1);
            },
            options)) {
      SqlFunction<Integer, String> all =
          counted.cache.function("all", number -> queryAll(counted.source, number));
      // Past pgjdbc's threshold for preparing on the server.
      for (int number = 0; number < 10; number++) {
        assertThat(all.apply(number)).isEqualTo(queryAll(counted.pool, number));
      }
      int before = RoundTrips.count();
      String missed = all.apply(10);
      // Untyped parameters make pgjdbc wait once more. Apart, the two and their commit take three.
      assertThat(RoundTrips.count() - before).isBetween(1, 2);
      assertThat(TxCacheAssertions.assertHit(() -> all.apply(10))).isEqualTo(missed);
      app.database.execute("UPDATE t SET n = 1");
      assertThat(TxCacheAssertions.assertInvalidated(() -> all.apply(10)))
          .isEqualTo(queryAll(counted.pool, 10))
          .isNotEqualTo(missed);
    }
  }

  @Test
  void equalParametersMakeEqualValuesAndAStreamCannotBeRepeated() throws SQLException {
    try (Connection connection = app.source.getConnection();
        PreparedStatement query = connection.prepareStatement("SELECT ?; SELECT ?")) {
      query.setBytes(1, new byte[] {1});
      assertThat(BoundStatement.ofPrepared(query, "").hasUnsetParameter()).isTrue();
      query.setLong(2, 5);
      BoundStatement first = BoundStatement.ofPrepared(query, "");
      query.setBytes(1, new byte[] {1});
      query.setLong(2, 5);
      assertThat(BoundStatement.ofPrepared(query, ""))
          .isEqualTo(first)
          .matches(BoundStatement::isComplete);
      query.setLong(2, 6);
      assertThat(BoundStatement.ofPrepared(query, "")).isNotEqualTo(first);
      query.setBinaryStream(2, new ByteArrayInputStream(new byte[1]), 1);
      assertThat(BoundStatement.ofPrepared(query, "").isRepeatable()).isFalse();
    }
  }

  @Test
  void aWrapperThatBindsOnlyAsItExecutesGetsEachRunsOwnParameters() throws SQLException {
    DataSource deferring = deferring(DataSource.class, app.pool);
    try (TxCacheDataSource source =
        new TxCacheDataSource(deferring, TxCacheOptions.defaults().withFeedDataSource(app.pool))) {
      SqlFunction<Integer, String> both =
          source
              .cache()
              .function(
                  "both",
                  number -> {
                    try (Connection connection = source.getConnection();
                        PreparedStatement query =
                            connection.prepareStatement("SELECT n + ? FROM t")) {
                      query.setInt(1, number);
                      String first = Sql.text(query.executeQuery());
                      query.setInt(1, number + 1);
                      return first + " " + Sql.text(query.executeQuery());
                    }
                  });
      assertThat(both.apply(1)).isEqualTo("1 2");
      assertThat(TxCacheAssertions.assertHit(() -> both.apply(1))).isEqualTo("1 2");
      app.database.execute("UPDATE t SET n = 10");
      assertThat(TxCacheAssertions.assertInvalidated(() -> both.apply(1))).isEqualTo("11 12");
    }
  }

  private static <T> T deferring(Class<T> type, Object target) {
    List<Map.Entry<Object[], Method>> setters = new ArrayList<>();
    return type.cast(
        Proxy.newProxyInstance(
            type.getClassLoader(),
            new Class<?>[] {type},
            (proxy, method, arguments) -> {
              if (method.getName().matches("set(Int|Long|Boolean)")) {
                setters.add(Map.entry(arguments, method));
                return null;
              } else if (method.getName().startsWith("execute")) {
                for (Map.Entry<Object[], Method> setter : setters) {
                  Proxies.invoke(target, setter.getValue(), setter.getKey());
                }
              }
              Object result = Proxies.invoke(target, method, arguments);
              return method.getName().matches("getConnection|prepareStatement")
                  ? deferring(method.getReturnType(), result)
                  : result;
            }));
  }
}
