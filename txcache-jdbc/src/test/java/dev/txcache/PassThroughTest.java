package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.io.ByteArrayInputStream;
import java.io.StringWriter;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.sql.Timestamp;
import java.sql.Types;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;

/** The same JDBC code behaves alike on pgjdbc and on TxCache, whatever the mode. */
class PassThroughTest {
  private static final String ROWS = "SELECT id, name FROM t WHERE id <= ? ORDER BY id";

  @RegisterExtension
  final App app =
      App.with(
          "CREATE TABLE t (id serial PRIMARY KEY, name text, at timestamp DEFAULT '2020-01-01')",
          "INSERT INTO t (name) SELECT 'n' || i FROM generate_series(1, 9) i",
          """
          CREATE FUNCTION loud(x int) RETURNS int LANGUAGE plpgsql
          AS 'BEGIN RAISE WARNING ''hello''; RETURN x + 1; END'
          """);

  interface Use {
    Object on(Connection connection) throws Exception;
  }

  private static final Map<String, Use> USES = new TreeMap<>();

  static {
    USES.put(
        "literals",
        c ->
            Sql.text(
                c.createStatement()
                    .executeQuery("SELECT '{}'::jsonb ? 'a', {fn ucase(name)} FROM t; ")));
    USES.put("comments", c -> Sql.query(c, "/* a */ SELECT ';' FROM t LIMIT 1 -- b"));
    USES.put("syntax error", c -> Sql.query(c, "SELECT FROM WHERE"));
    USES.put("missing parameter", c -> Sql.query(c, ROWS));
    USES.put("no such function", c -> Sql.query(c, "SELECT absent()"));
    USES.put("empty", c -> c.createStatement().execute(""));
    USES.put("no rows", c -> c.createStatement().executeQuery("SET work_mem = '4MB'"));
    USES.put("catalogs", c -> Sql.text(c.getMetaData().getPrimaryKeys(null, "public", "t")));
    USES.put(
        "unwrap",
        c ->
            c.unwrap(PGConnection.class)
                .getCopyAPI()
                .copyOut("COPY t TO STDOUT", new StringWriter()));
    USES.put(
        "array",
        c ->
            Sql.query(
                c,
                "SELECT name FROM t WHERE id = ANY (?)",
                c.createArrayOf("int4", new Object[] {2})));
    USES.put("reuse", PassThroughTest::reuse);
    USES.put(
        "results",
        c -> {
          List<Object> seen = new ArrayList<>();
          for (String sql : List.of("SELECT loud(id) FROM t", "SELECT 1; SELECT 2", "TABLE t")) {
            Statement statement = c.createStatement();
            statement.setMaxRows(2);
            for (boolean rows = statement.execute(sql); rows; rows = statement.getMoreResults()) {
              ResultSet result = statement.getResultSet();
              seen.add(List.of(result.getStatement() == statement, Sql.text(result)));
            }
            seen.add(
                statement.getUpdateCount()
                    + " "
                    + statement.getResultSet()
                    + statement.getWarnings());
          }
          return seen;
        });
    USES.put(
        "stream",
        c -> {
          PreparedStatement statement = c.prepareStatement("SELECT length(?::bytea) FROM t");
          statement.setBinaryStream(1, new ByteArrayInputStream(new byte[5]), 5);
          return Sql.text(statement.executeQuery());
        });
    USES.put(
        "scrolling",
        c -> {
          PreparedStatement statement =
              c.prepareStatement(
                  ROWS, ResultSet.TYPE_SCROLL_INSENSITIVE, ResultSet.CONCUR_READ_ONLY);
          statement.setInt(1, 5);
          ResultSet rows = statement.executeQuery();
          return rows.last() + " " + rows.getRow();
        });
    USES.put(
        "call",
        c -> {
          CallableStatement call = c.prepareCall("{? = call loud(?)}");
          call.registerOutParameter(1, Types.INTEGER);
          call.setInt(2, 4);
          call.execute();
          return call.getInt(1);
        });
    USES.put(
        "completion",
        c -> {
          Statement statement = c.createStatement();
          ResultSet rows = statement.executeQuery("TABLE t");
          statement.closeOnCompletion();
          rows.close();
          return statement.isClosed();
        });
  }

  /** Often enough to be prepared on the server, with a parameter whose type it must be asked. */
  private static Object reuse(Connection connection) throws SQLException {
    List<Object> seen = new ArrayList<>();
    try (PreparedStatement statement =
        connection.prepareStatement("SELECT name FROM t WHERE id <= ? AND at > ? ORDER BY id")) {
      if (!connection.getMetaData().getURL().contains("simple")) {
        seen.add(statement.getMetaData().getColumnCount());
        seen.add(statement.getParameterMetaData().getParameterCount());
      }
      seen.add(statement.getConnection() == connection);
      statement.setTimestamp(2, Timestamp.valueOf("2000-01-01 00:00:00"));
      ResultSet earlier = null;
      for (int i = 0; i < 9; i++) {
        statement.setInt(1, i);
        statement.setFetchSize(i % 3);
        ResultSet rows = statement.executeQuery();
        seen.add(Sql.text(rows) + (earlier == null || earlier.isClosed()));
        earlier = rows;
      }
    }
    return seen;
  }

  private static String outcome(Use use, Connection connection) {
    try {
      return String.valueOf(use.on(connection));
    } catch (SQLException e) {
      return "SQLSTATE " + e.getSQLState();
    } catch (Exception e) {
      throw new IllegalStateException(e);
    }
  }

  @ParameterizedTest
  @ValueSource(
      strings = {
        "",
        "&preferQueryMode=simple",
        "&autosave=always",
        "&prepareThreshold=-1",
        "&defaultRowFetchSize=1",
        "&readOnlyMode=always"
      })
  void readsBehaveAlike(String parameters) throws SQLException {
    String url = app.database.url() + parameters;
    try (App cached =
        new App(app.database, pool -> pool.setJdbcUrl(url), TxCacheOptions.defaults())) {
      for (Map.Entry<String, Use> use : USES.entrySet()) {
        for (int mode = 0; mode < 32; mode++) {
          try (Connection plain = inMode(cached.pool.getConnection(), mode);
              Connection wrapped = inMode(cached.source.getConnection(), mode)) {
            SqlSupplier<String> actual = () -> outcome(use.getValue(), wrapped);
            assertThat(mode < 16 ? actual.get() : cached.probe(actual).call())
                .as("%s in mode %d", use.getKey(), mode)
                .isEqualTo(outcome(use.getValue(), plain));
            Sql.execute(plain, "ROLLBACK");
            Sql.execute(wrapped, "ROLLBACK");
          }
        }
      }
    }
  }

  private static Connection inMode(Connection connection, int mode) throws SQLException {
    connection.setTransactionIsolation(1 << (mode & 3));
    connection.setReadOnly((mode & 4) != 0);
    connection.setAutoCommit((mode & 8) != 0);
    return connection;
  }

  @Test
  void aParameterWhoseTypeIsAskedForKeepsItsPin() throws SQLException {
    Probe names =
        app.probe(
            () -> {
              try (Connection connection = app.source.getConnection()) {
                return Sql.query(
                    connection, "SELECT name FROM t WHERE id = 1 AND at > ?", new Timestamp(0));
              }
            });
    for (int i = 0; i < 12; i++) {
      Sql.execute(app.source, "UPDATE t SET name = '" + i + "'");
      names.loads("" + i);
    }
  }

  @Test
  void generatedKeysAndUpdatedRowsInvalidate() throws SQLException {
    Probe last = app.probe("SELECT name FROM t WHERE id = 10").loads("");
    try (Connection connection = app.source.getConnection()) {
      PreparedStatement insert =
          connection.prepareStatement("INSERT INTO t (name) VALUES ('new')", new String[] {"id"});
      assertThat(insert.executeLargeUpdate()).isOne();
      assertThat(Sql.text(insert.getGeneratedKeys())).isEqualTo("10");
      last.loads("new");

      ResultSet rows =
          connection
              .createStatement(ResultSet.TYPE_FORWARD_ONLY, ResultSet.CONCUR_UPDATABLE)
              .executeQuery("SELECT id, name FROM t WHERE id = 10");
      rows.next();
      rows.updateString(2, "newer");
      rows.updateRow();
      last.loads("newer");
    }
  }

  @Test
  void aPinnedQueryCanBeCancelledAndTimedOut() throws Exception {
    try (Connection connection = app.source.getConnection();
        Statement statement = connection.createStatement()) {
      Probe sleeper = app.probe(() -> "" + statement.execute("SELECT pg_sleep(60)"));
      CompletableFuture<?> canceller =
          CompletableFuture.runAsync(
              () -> {
                await()
                    .until(
                        () ->
                            app.database
                                .query("SELECT wait_event FROM pg_stat_activity")
                                .contains("PgSleep"));
                assertThatCode(statement::cancel).doesNotThrowAnyException();
              });
      assertThatThrownBy(sleeper::call).hasMessageContaining("cancel");
      canceller.get();
      statement.setQueryTimeout(1);
      assertThatThrownBy(sleeper::call).hasMessageContaining("cancel");
      Sql.execute(connection, "UPDATE t SET name = 'still writable'");
    }
  }

  @Test
  void aClosedConnectionRefusesAndBorrowsNothing() throws SQLException {
    Connection connection = app.readOnly();
    connection.commit();
    connection.close();
    connection.close();
    assertThat(connection.isClosed()).isTrue();
    assertThat(connection.isValid(1)).isFalse();
    assertThatThrownBy(connection::createStatement).hasMessageContaining("closed");
    assertThatThrownBy(connection::commit).hasMessageContaining("closed");
    assertThat(app.pool.getHikariPoolMXBean().getActiveConnections()).isZero();
    assertThat(app.source.unwrap(HikariDataSource.class)).isSameAs(app.pool);
  }

  @Test
  void noMethodIsLeftToItsInterfacesDefault() throws SQLException {
    try (Connection connection = app.source.getConnection()) {
      Statement statement = connection.createStatement();
      Map.<Class<?>, Object>of(
              Connection.class, connection,
              Statement.class, statement,
              PreparedStatement.class, connection.prepareStatement(ROWS),
              CallableStatement.class, connection.prepareCall(ROWS),
              ResultSet.class, statement.executeQuery("TABLE t"))
          .forEach(
              (type, wrapper) ->
                  assertThat(wrapper.getClass().getMethods())
                      .as(type.getName())
                      .filteredOn(method -> method.getDeclaringClass().isInterface())
                      .isEmpty());
    }
  }
}
