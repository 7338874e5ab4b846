package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.extension.PsqlScript.Command;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.source.extension.EnterCall;
import dev.txcache.internal.source.extension.ReadReport;
import dev.txcache.internal.source.extension.Replies;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.io.IOException;
import java.io.StringReader;
import java.sql.Connection;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.postgresql.PGConnection;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.TransactionState;

/**
 * Runs scripts in a session that never enters a pin, and repeats each query at a pin in another.
 *
 * <p>Some queries differ between any two sessions or moments. So a difference counts only if a
 * third session, which never enters a pin either, keeps agreeing with the first.
 */
final class PinComparison {
  private static final String BEGIN = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY";
  private static final String ENTER =
      new EnterCall(1, new SourceConnection.Request(0, 0, 0, true)).literalSql();
  private static final String FAILED = "failed with ";
  private static final String TIMED_OUT = FAILED + "57014";
  private static final int CONFIRMATIONS = 3;

  private static final Pattern QUERY =
      Pattern.compile("(?i)\\(|(select|with|values|table|explain|execute)\\b");
  private static final Pattern SESSION_STATE =
      Pattern.compile("(?is)(set|reset|prepare|deallocate|discard)\\b|select\\b.*set_config");
  private static final Pattern TEMPORARY =
      Pattern.compile("(?i)create\\s+temp(?:orary)?\\s+(table|view)\\s+(\\w+)");

  /** What would reach outside the database, only wait, or make pgjdbc close its connection. */
  private static final Pattern LEFT_OUT =
      Pattern.compile(
          "(?is)(set|reset)\\s+(local\\s+)?(datestyle|client_encoding)|prepare\\s+transaction"
              + "|copy\\b.*\\bto\\s|\\w+\\s+(subscription|tablespace)\\b"
              + "|.*(lo_import|lo_export|terminate_|pg_sleep)");

  private static final Pattern CHANCE = Pattern.compile("(?is).*random");

  final List<String> differences = new ArrayList<>();

  /** Queries that agreed, and of those how many failed, and how many had read tags. */
  int agreed;

  int agreedOnAnError;
  int agreedWithTags;

  /** Queries that differ without a pin too. */
  int unstable;

  private final Database database;
  private boolean lastHadTags;

  PinComparison(Database database) {
    this.database = database;
    database.execute("GRANT EXECUTE ON FUNCTION txcache.feed TO PUBLIC");
  }

  void run(String name, List<Command> script) throws SQLException, IOException {
    List<String> cleanUp = new ArrayList<>(List.of("ROLLBACK", "DISCARD ALL"));
    try (Connection plain = connect();
        Connection control = connect();
        Connection pinned = connect()) {
      Sql.query(pinned, "SELECT txcache.feed(?, 1, 0, 0, 0)", Replies.VERSION);
      for (Command command : script) {
        String sql = command.sql();
        boolean isIdle =
            plain.unwrap(BaseConnection.class).getTransactionState() == TransactionState.IDLE;
        Matcher temporary = TEMPORARY.matcher(sql);
        if (command.matches(LEFT_OUT)) {
          continue;
        }
        if (command.matches(PsqlScript.COPY_IN)) {
          copy(plain, command);
        } else if (isIdle && command.matches(SESSION_STATE)) {
          for (Connection session : List.of(plain, control, pinned)) {
            outcome(session, sql);
          }
        } else if (temporary.lookingAt()) {
          // The other sessions must see it, and only reads of a lasting table get tags.
          String relation = temporary.group(1) + " " + temporary.group(2);
          if (!outcome(plain, temporary.replaceFirst("CREATE " + relation)).startsWith(FAILED)) {
            cleanUp.add("DROP " + relation + " CASCADE");
          }
        } else if (isIdle && command.matches(QUERY) && !command.matches(CHANCE)) {
          String expected = readOnly(plain, sql);
          compare(name, sql, expected, plain, control, pinned);
          if (expected.startsWith(FAILED + "25006")) {
            outcome(plain, sql);
          }
        } else {
          outcome(plain, sql);
        }
      }
      for (String sql : cleanUp) {
        outcome(plain, sql);
      }
    }
  }

  private void compare(
      String name,
      String sql,
      String expected,
      Connection plain,
      Connection control,
      Connection pinned)
      throws SQLException {
    String actual = expected.startsWith(TIMED_OUT) ? TIMED_OUT : atAPin(pinned, sql);
    if (actual.equals(expected)) {
      agreed++;
      if (expected.startsWith(FAILED)) {
        agreedOnAnError++;
      } else if (lastHadTags) {
        agreedWithTags++;
      }
      return;
    }
    // A session that enters pins plans anew after DDL, and some scripts test what an outdated plan
    // does.
    Sql.execute(control, "DISCARD PLANS");
    for (int i = 0; i < CONFIRMATIONS; i++) {
      if (expected.startsWith(TIMED_OUT)
          || !readOnly(control, sql).equals(expected)
          || atAPin(pinned, sql).equals(expected)
          || !readOnly(plain, sql).equals(expected)) {
        unstable++;
        return;
      }
    }
    differences.add(
        "%s: %s%n  without a pin: %.400s%n  at a pin: %.400s%n"
            .formatted(name, sql, expected, actual));
  }

  private Connection connect() throws SQLException {
    Connection connection = database.connect();
    Sql.execute(connection, "SET statement_timeout = '20s'", "SET jit = off");
    return connection;
  }

  private static String readOnly(Connection session, String sql) throws SQLException {
    Sql.execute(session, BEGIN);
    String outcome = outcome(session, sql);
    Sql.execute(session, "ROLLBACK");
    return outcome;
  }

  private String atAPin(Connection session, String sql) throws SQLException {
    try (Statement statement = session.createStatement()) {
      statement.execute(BEGIN + ";" + ENTER);
      statement.getMoreResults();
      statement.getResultSet().next();
      assertThat(Replies.ofEnter(statement.getResultSet().getBytes(1), sequence -> {}))
          .isInstanceOf(SourceConnection.Entered.class);
    }
    String outcome = outcome(session, sql);
    ReadReport report = ReadReport.last(session.unwrap(PGConnection.class));
    lastHadTags = report != null && report.reads() instanceof ReadSet.Tagged;
    Sql.execute(session, "ROLLBACK");
    return outcome;
  }

  /** Returns the rows and notices, or the error. Throws if the session has died. */
  private static String outcome(Connection session, String sql) throws SQLException {
    try (Statement statement = session.createStatement()) {
      statement.setEscapeProcessing(false);
      StringBuilder text = new StringBuilder();
      if (statement.execute(sql)) {
        ResultSet rows = statement.getResultSet();
        text.append(Sql.text(rows));
      }
      for (SQLWarning notice = statement.getWarnings();
          notice != null;
          notice = notice.getNextWarning()) {
        text.append('\n').append(notice.getMessage());
      }
      return text.toString();
    } catch (SQLException e) {
      if (session.isClosed()) {
        throw new SQLException("the session died in: " + sql, e);
      }
      return FAILED + e.getSQLState() + ": " + e.getMessage();
    }
  }

  private static void copy(Connection session, Command command) throws SQLException, IOException {
    try {
      session
          .unwrap(PGConnection.class)
          .getCopyAPI()
          .copyIn(command.sql(), new StringReader(command.rows()));
    } catch (SQLException e) {
      // Many of the suite's statements are meant to fail.
      if (session.isClosed()) {
        throw e;
      }
    }
  }
}
