package dev.txcache.failover;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowable;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.testing.EachStrategy;
import dev.txcache.failover.testing.Faults;
import dev.txcache.failover.testing.Servers;
import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicReference;
import java.util.stream.Stream;
import javax.sql.DataSource;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.jdbc.PgConnection;

/** Work that tries to end its own transaction fails, and nothing that it did commits. */
class TransactionEndTest {
  private static final String ADD = "UPDATE account SET n = n + 1";
  private static final List<String> DRIVERS = List.of("pgjdbc", "simple queries", "txcache");

  /** Each {@code #} stands for a write. CLOSE ALL removes the stock schema's own guard. */
  private static final List<String> SCRIPTS =
      List.of(
          "ROLLBACK;#",
          "abort work;#",
          "ROLLBACK AND CHAIN;#;COMMIT",
          "ROLLBACK TRANSACTION;BEGIN READ WRITE;#;END",
          "#;COMMIT;#",
          "#;CLOSE ALL;END",
          "#;CLOSE ALL;COMMIT AND CHAIN;#",
          "#;CLOSE ALL;PREPARE/**/TRANSACTION'own';#",
          "/* a /* nested */ one */ -- and a line\n\tRollBack;#",
          "SELECT $a$'$a$, E'\\'', '\\';ROLLBACK;#");

  private interface Action {
    void on(Connection connection) throws SQLException, IOException;
  }

  private interface Sender {
    void send(Connection connection, String script) throws SQLException, IOException;
  }

  private static final Map<String, Sender> SENDERS =
      Map.of(
          "as one string",
          (connection, script) -> Sql.execute(connection, script),
          "prepared",
          (connection, script) -> connection.prepareStatement(script).execute(),
          "as a call",
          (connection, script) -> connection.prepareCall(script).execute(),
          "as a batch",
          (connection, script) -> {
            try (Statement batch = connection.createStatement()) {
              for (String sql : script.split(";", -1)) {
                batch.addBatch(sql);
              }
              batch.executeBatch();
            }
          },
          "one by one, ignoring errors",
          (connection, script) -> {
            for (String sql : script.split(";", -1)) {
              var unused = catchThrowable(() -> Sql.execute(connection, sql));
            }
          },
          "unwrapped",
          (connection, script) -> Sql.execute(connection.unwrap(PgConnection.class), script),
          "as a copy",
          (connection, script) ->
              connection
                  .unwrap(PGConnection.class)
                  .getCopyAPI()
                  .copyIn(script + ";COPY account FROM STDIN", new StringReader("")));

  private interface Route {
    Connection from(Connection enlisted) throws SQLException;
  }

  private static final Map<String, Route> ROUTES =
      Map.of(
          "itself", connection -> connection,
          "interface", connection -> (Connection) connection.unwrap(PGConnection.class),
          "class", connection -> connection.unwrap(PgConnection.class),
          "statement", connection -> connection.createStatement().getConnection(),
          "metadata", connection -> connection.getMetaData().getConnection(),
          "array",
              connection -> {
                ResultSet rows = connection.prepareStatement("SELECT ARRAY[1]").executeQuery();
                rows.next();
                return rows.getArray(1).getResultSet().getStatement().getConnection();
              });

  private static final Map<String, Action> CALLS =
      Map.of(
          "rollback",
          connection -> {
            Sql.execute(connection, ADD);
            var unused = catchThrowable(connection::rollback);
            unused = catchThrowable(() -> Sql.execute(connection, ADD));
            unused = catchThrowable(connection::commit);
          },
          "commit",
          connection -> {
            Sql.execute(connection, ADD, "CLOSE ALL");
            connection.commit();
          },
          "autocommit",
          connection -> {
            connection.setAutoCommit(true);
            Sql.execute(connection, ADD);
          });

  private static Database bank(Strategy strategy) {
    Database site = Servers.newSite(strategy);
    site.execute("CREATE TABLE account AS SELECT 0 n");
    return site;
  }

  private static Coordinator coordinator(DataSource source) {
    return Coordinator.builder().sweeps(false).site("main", source).build();
  }

  private static void run(Coordinator coordinator, Action work) throws Exception {
    coordinator.run(
        Request.of("r"),
        Void.class,
        instance -> {
          try {
            work.on(instance.connection());
          } catch (IOException e) {
            throw new AssertionError(e);
          }
          return null;
        });
  }

  static Stream<?> drivers() {
    return Servers.strategiesWith(DRIVERS.toArray());
  }

  private static HikariDataSource pool(Database site, String driver) {
    HikariDataSource pool = site.pool(1);
    if (driver.equals("txcache")) {
      pool.setJdbcUrl(site.url().replace("jdbc:", "jdbc:txcache:"));
    } else if (driver.equals("simple queries")) {
      pool.addDataSourceProperty("preferQueryMode", "simple");
    }
    return pool;
  }

  @ParameterizedTest
  @MethodSource("drivers")
  void noWayToEndTheTransactionCommitsAnything(Strategy strategy, String driver) throws Exception {
    try (Database site = bank(strategy);
        Connection outsider = site.connect();
        HikariDataSource pool = pool(site, driver);
        Coordinator coordinator = coordinator(pool)) {
      // pgjdbc keeps the first CopyManager that it makes.
      try (Connection earlier = pool.getConnection()) {
        earlier.unwrap(PGConnection.class).getCopyAPI();
      }
      // A refusal costs a connection, so the drivers share out the scripts.
      int turn = DRIVERS.indexOf(driver);
      for (String script : SCRIPTS) {
        for (String how : new TreeSet<>(SENDERS.keySet())) {
          if (turn++ % DRIVERS.size() == 0) {
            assertRefused(
                coordinator,
                outsider,
                script + " " + how,
                connection -> SENDERS.get(how).send(connection, script.replace("#", ADD)));
          }
        }
      }
      ROUTES.forEach(
          (way, route) ->
              CALLS.forEach(
                  (name, call) ->
                      assertRefused(
                          coordinator,
                          outsider,
                          name + " by " + way,
                          connection -> call.on(route.from(connection)))));

      run(coordinator, connection -> Sql.execute(connection, ADD));
      // The next borrower's transactions are its own.
      Sql.execute(pool, "BEGIN", ADD, "COMMIT", "BEGIN", ADD, "ROLLBACK");
      assertThat(Sql.query(outsider, "TABLE account")).isEqualTo("2");
    }
  }

  private static void assertRefused(
      Coordinator coordinator, Connection outsider, String what, Action work) {
    Throwable thrown = catchThrowable(() -> run(coordinator, work));
    try {
      assertThat(
              Sql.query(
                  outsider,
                  "SELECT n, (SELECT count(*) FROM pg_prepared_xacts WHERE database = current_database()) FROM account"))
          .as(what)
          .isEqualTo("0,0");
    } catch (SQLException e) {
      throw new AssertionError(e);
    }
    assertThat(thrown)
        .as(what)
        .isInstanceOf(SQLException.class)
        .hasMessageContaining("Return to commit, or throw to roll back");
  }

  @ParameterizedTest
  @MethodSource("drivers")
  void whatOnlyLooksLikeAnEndRuns(Strategy strategy, String driver) throws Exception {
    try (Database site = bank(strategy);
        HikariDataSource pool = pool(site, driver);
        Coordinator coordinator = coordinator(pool)) {
      run(
          coordinator,
          connection -> {
            Sql.execute(
                connection,
                "BEGIN; SAVEPOINT s;" + ADD + "; ROLLBACK WORK TO s; ROLLBACK TO SAVEPOINT s",
                "SELECT '; COMMIT', $$; END$$, 1 \"; ABORT\" /* ; ROLLBACK */ -- ; END",
                "DO $$BEGIN " + ADD + "; END$$",
                "CREATE FUNCTION one() RETURNS int BEGIN ATOMIC SELECT CASE WHEN true THEN 1 END; END",
                "PREPARE transaction AS SELECT; DEALLOCATE transaction");
            connection.rollback(connection.setSavepoint());
            new CopyManager(connection.unwrap(BaseConnection.class))
                .copyIn("COPY account FROM STDIN", new StringReader("7\n"));
          });
      assertThat(site.query("SELECT n FROM account ORDER BY 1")).isEqualTo("1;7");
    }
  }

  @EachStrategy
  void workThatGivesItsConnectionBackToThePoolLeavesNothingForTheNextBorrower(Strategy strategy)
      throws SQLException {
    try (Database site = bank(strategy);
        HikariDataSource pool = site.pool(1);
        Coordinator coordinator = coordinator(pool)) {
      Action work =
          connection -> {
            Statement statement = connection.createStatement();
            statement.execute(ADD);
            var unused = catchThrowable(statement.getConnection()::close);
            Sql.execute(pool, "INSERT INTO account VALUES (7)");
          };
      assertThatThrownBy(() -> run(coordinator, work)).hasMessageContaining("Return to commit");
      assertThat(site.query("SELECT n FROM account ORDER BY 1")).isEqualTo("0;7");
    }
  }

  @EachStrategy
  void aThreadThatOutlivesFailedWorkCommitsNothing(Strategy strategy) {
    AtomicReference<Statement> kept = new AtomicReference<>();
    AtomicReference<CompletableFuture<Boolean>> late = new AtomicReference<>();
    Faults.Hook whileSettling =
        (step, name, connection) -> {
          if (step == Faults.Step.AFTER_READ) {
            late.set(Shop.inBackground(() -> kept.get().execute(ADD)));
            soon().until(late.get()::isDone);
          }
        };
    try (Database site = bank(strategy);
        Coordinator coordinator =
            coordinator(Faults.around(Servers.unpooled(site.url()), "main", whileSettling))) {
      assertThatThrownBy(
              () ->
                  run(
                      coordinator,
                      connection -> {
                        kept.set(connection.createStatement());
                        throw new SQLException("another task has failed");
                      }))
          .hasMessage("another task has failed");
      assertThat(site.query("TABLE account")).isEqualTo("0");
      assertThatThrownBy(late.get()::join).hasMessageContaining("closed when its instance ended");
    }
  }

  @Test
  void whatOutlivesAnInstanceWritesNothingBeforeOrDuringTheNext() throws SQLException {
    List<Statement> kept = new ArrayList<>();
    Runnable lateWrite = () -> assertThatThrownBy(() -> kept.get(0).execute(ADD));
    try (Database site = bank(Strategy.STOCK);
        HikariDataSource pool = site.pool(1);
        Coordinator coordinator = coordinator(pool)) {
      coordinator.run(
          Request.of("r"),
          Void.class,
          instance -> {
            kept.add(instance.connection().createStatement());
            if (kept.size() == 1) {
              instance.onEnd(ending -> lateWrite.run());
              // As another of the request's sites would refuse it.
              throw new SQLException("another instance of this request is here", "MP002");
            }
            CompletableFuture.runAsync(lateWrite).join();
            kept.get(1).execute(ADD);
            return null;
          });
      assertThat(site.query("TABLE account")).isEqualTo("1");
    }
  }
}
