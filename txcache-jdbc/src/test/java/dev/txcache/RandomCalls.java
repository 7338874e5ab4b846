package dev.txcache;

import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.postgresql.PGConnection;

/**
 * Makes JDBC calls that depend only on a seed, and writes down what each gives. None is cacheable.
 * Table {@code t} has the rows 1, which the calls write, and 2, which an outsider does.
 */
final class RandomCalls {
  private static final List<String> COMMENTS =
      List.of("", "", "", "/* c */ ", "-- c;\n", "/* a /* ; */ b */", "\n\t");

  private static final List<String> QUERIES =
      List.of(
          "SELECT id, v FROM t ORDER BY id",
          "SELECT id, v FROM t ORDER BY id",
          "SELECT v, ';' FROM t WHERE id = 2;",
          """
          SELECT current_setting('transaction_isolation'), current_setting('transaction_read_only'),
                 current_setting('default_transaction_isolation'), current_setting('search_path'),
                 current_setting('work_mem'), (SELECT sum(v) FROM t)
          """);

  private static final List<String> STATEMENTS =
      List.of(
          "UPDATE t SET v = v + 1 WHERE id = 1",
          "BEGIN",
          "BEGIN ISOLATION LEVEL READ COMMITTED",
          "START TRANSACTION READ WRITE",
          "COMMIT",
          "COMMIT AND CHAIN",
          "ROLLBACK",
          "ROLLBACK /* to */",
          "SAVEPOINT s",
          "ROLLBACK TO s",
          "SET TRANSACTION READ ONLY",
          "SET TRANSACTION READ WRITE",
          "SET /* c */ TRANSACTION ISOLATION LEVEL READ COMMITTED",
          "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ",
          "SET TRANSACTION ISOLATION LEVEL SERIALIZABLE",
          "SET TRANSACTION SNAPSHOT '@'",
          "SET LOCAL work_mem = '3MB'; SET TRANSACTION SNAPSHOT '@'",
          "SET transaction_read_only = off",
          "SET LOCAL transaction_isolation = 'read committed'",
          "SET SESSION CHARACTERISTICS AS TRANSACTION ISOLATION LEVEL READ COMMITTED",
          "SET default_transaction_isolation = 'repeatable read'",
          "SET work_mem = '5MB'",
          "RESET ALL",
          "DISCARD ALL",
          "ROLLBACK TO s; SELECT v FROM t WHERE id = 2",
          "SET work_mem = '6MB'; SET search_path = public",
          "SHOW transaction_isolation",
          "LOCK t IN ACCESS SHARE MODE",
          "UNLISTEN *",
          "SELECT v FROM t WHERE id = 2; COMMIT; SELECT v FROM t WHERE id = 2",
          "",
          "SELECT 1 / 0",
          "SELECT absent()",
          "SELECT FROM WHERE");

  /** Where the calls get their connections. */
  interface Lender {
    Connection lend() throws SQLException;

    default void takeBack(Connection connection) throws SQLException {
      connection.close();
    }
  }

  private final Random random;
  private final Connection outsider;
  private final String snapshot;
  private final String applicationName;
  private final List<String> lines = new ArrayList<>();
  private Savepoint savepoint;

  /** The snapshot is one that another transaction keeps exported. */
  RandomCalls(long seed, Connection outsider, String snapshot, String applicationName) {
    this.random = new Random(seed);
    this.outsider = outsider;
    this.snapshot = snapshot;
    this.applicationName = applicationName;
  }

  /** Returns a line for each call. */
  List<String> run(Lender lender, int loans) throws SQLException {
    for (int loan = 0; loan < loans; loan++) {
      Connection connection = lender.lend();
      savepoint = null;
      if (random.nextInt(3) > 0) {
        // As a transaction manager begins. Read-only REPEATABLE READ is what TxCache pins.
        set("setReadOnly", true, connection::setReadOnly);
        int level = random.nextInt(4) > 0 ? Connection.TRANSACTION_REPEATABLE_READ : anyLevel();
        set("setTransactionIsolation", level, connection::setTransactionIsolation);
        set("setAutoCommit", false, connection::setAutoCommit);
      }
      for (int calls = random.nextInt(10); calls > 0; calls--) {
        call(connection);
      }
      act("close", () -> lender.takeBack(connection));
    }
    note("committed", () -> Sql.query(outsider, QUERIES.get(0)));
    return lines;
  }

  private void call(Connection c) {
    switch (random.nextInt(28)) {
      case 0 -> set("setAutoCommit", random.nextBoolean(), c::setAutoCommit);
      case 1 -> set("setReadOnly", random.nextBoolean(), c::setReadOnly);
      case 2 -> set("setTransactionIsolation", anyLevel(), c::setTransactionIsolation);
      case 3 -> note("settings", () -> c.getAutoCommit() + " " + c.isReadOnly());
      case 4 -> note("getTransactionIsolation", c::getTransactionIsolation);
      case 5 -> act("commit", c::commit);
      case 6 -> act("rollback", c::rollback);
      case 7 -> act("setSavepoint", () -> savepoint = c.setSavepoint());
      case 8 -> act("rollback to savepoint", () -> c.rollback(savepointOr(c)));
      case 9 -> note("state on the server", () -> serverState(c));
      case 10 -> callRare(c);
      case 11, 12, 13 -> act("outsider writes", this::writeOutside);
      case 14, 15, 16, 17, 18, 19 -> {
        String sql = any(COMMENTS) + any(QUERIES);
        int fetchSize = random.nextInt(2);
        note("prepared " + sql, () -> query(c, sql, fetchSize));
      }
      default -> {
        String sql = any(COMMENTS) + any(random.nextInt(5) == 0 ? QUERIES : STATEMENTS);
        note(sql, () -> execute(c, sql.replace("@", snapshot)));
      }
    }
  }

  private void callRare(Connection c) {
    switch (random.nextInt(7)) {
      case 0 -> note("getSchema", c::getSchema);
      case 1 -> note("unwrap", () -> c.unwrap(PGConnection.class).getPrepareThreshold());
      case 2 -> act("clearWarnings", c::clearWarnings);
      case 3 -> note("isValid", () -> c.isValid(5));
      case 4 -> note("getPrimaryKeys", () -> Sql.text(c.getMetaData().getPrimaryKeys("", "", "t")));
      case 5 -> note("metadata", () -> c.getMetaData().getMaxTableNameLength());
      default -> note("no parameter", () -> Sql.query(c, "SELECT v FROM t WHERE id = ?"));
    }
  }

  private Savepoint savepointOr(Connection connection) throws SQLException {
    return savepoint == null ? connection.setSavepoint() : savepoint;
  }

  private void writeOutside() throws SQLException {
    Sql.execute(outsider, "UPDATE t SET v = v + 100 WHERE id = 2");
  }

  private String serverState(Connection connection) throws SQLException {
    // A connection that borrows late has no backend until it is asked something like this.
    connection.getHoldability();
    return Sql.query(
        outsider,
        "SELECT state FROM pg_stat_activity WHERE application_name = ? ORDER BY backend_start DESC LIMIT 1",
        applicationName);
  }

  private static String query(Connection connection, String sql, int fetchSize)
      throws SQLException {
    try (PreparedStatement statement = connection.prepareStatement(sql)) {
      statement.setFetchSize(fetchSize);
      return Sql.text(statement.executeQuery());
    }
  }

  private static String execute(Connection connection, String sql) throws SQLException {
    try (Statement statement = connection.createStatement()) {
      List<Object> results = new ArrayList<>();
      for (boolean hasRows = statement.execute(sql);
          hasRows || statement.getUpdateCount() >= 0;
          hasRows = statement.getMoreResults()) {
        ResultSet rows = statement.getResultSet();
        results.add(hasRows ? Sql.text(rows) : statement.getUpdateCount());
      }
      return results + " " + statement.getWarnings();
    }
  }

  private int anyLevel() {
    return 1 << random.nextInt(4);
  }

  private String any(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private interface Action {
    void run() throws SQLException;
  }

  private interface Setter<T> {
    void set(T value) throws SQLException;
  }

  private <T> void set(String name, T value, Setter<T> setter) {
    act(name + " " + value, () -> setter.set(value));
  }

  private void act(String name, Action action) {
    note(
        name,
        () -> {
          action.run();
          return "done";
        });
  }

  private void note(String name, SqlSupplier<Object> call) {
    Object outcome;
    try {
      outcome = call.get();
    } catch (SQLException e) {
      outcome = e.getSQLState() + " " + e.getMessage().lines().findFirst().orElse("");
    }
    lines.add((name + " => " + outcome).replaceAll("\\s+", " "));
  }
}
