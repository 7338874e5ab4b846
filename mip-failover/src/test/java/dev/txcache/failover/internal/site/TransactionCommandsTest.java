package dev.txcache.failover.internal.site;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import dev.txcache.testing.TestOptions;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.NativeQuery;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.ResultHandlerBase;
import org.postgresql.core.SqlCommand;

/** Random texts go to the server unsplit, and it shows whether each ends the transaction. */
class TransactionCommandsTest {
  private static final long SEED = TestOptions.seed("commands.seed");
  private static final int TEXTS = TestOptions.count("commands.texts", 1000, 4000);

  private static final List<String> NOISE =
      List.of(
          ";END;",
          ";abort",
          "'",
          "''",
          "\\",
          "\\'",
          "\"",
          "$$",
          "$é$",
          "--",
          "/*",
          "*/",
          "\n",
          "\r",
          "'\n'",
          "' --'\n'",
          "e",
          " ");

  /** Each {@code #} stands for noise. */
  private static final List<String> STATEMENTS =
      List.of(
          "",
          "SELECT '#'",
          "SELECT E'#'",
          "SELECT name'#'",
          "SELECT $$#$$",
          "SELECT $é$#$é$",
          "SELECT 1 \"a#\"",
          "SELECT 1 a$$",
          "SELECT 1 +--#\n1",
          "/*#*/",
          "SELECT begin atomic FROM (SELECT 1 AS begin) t",
          "ROLLBACK/*#*/TO s",
          "Rollback Transaction To Savepoint s",
          "CREATE OR REPLACE PROCEDURE p() BEGIN ATOMIC END",
          "CREATE OR REPLACE FUNCTION f() RETURNS text BEGIN ATOMIC SELECT CASE WHEN true THEN '#' END;; END",
          "CREATE OR REPLACE FUNCTION g() RETURNS int RETURN (SELECT begin atomic FROM (SELECT 1 AS begin) t)",
          "--#\nEnd",
          "ROLLBACK WORK",
          "commit and chain");

  private static String text(Random random) {
    StringBuilder text = new StringBuilder();
    for (int i = random.nextInt(3); i >= 0; i--) {
      StringBuilder noise = new StringBuilder();
      for (int j = random.nextInt(4); j > 0; j--) {
        noise.append(NOISE.get(random.nextInt(NOISE.size())));
      }
      text.append(STATEMENTS.get(random.nextInt(STATEMENTS.size())).replace("#", noise));
      text.append(i > 0 ? ";" : "");
    }
    return text.toString();
  }

  /** Returns whether it has run without an error. */
  private static boolean send(QueryExecutor server, String text) {
    try {
      server.execute(
          server.wrap(List.of(new NativeQuery(text, SqlCommand.BLANK))),
          null,
          new ResultHandlerBase() {
            @Override
            public void handleWarning(SQLWarning ignored) {}
          },
          0,
          0,
          QueryExecutor.QUERY_EXECUTE_AS_SIMPLE | QueryExecutor.QUERY_SUPPRESS_BEGIN);
      return true;
    } catch (SQLException e) {
      return false;
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void theServerAgrees(boolean hasStandardStrings) throws SQLException {
    try (Database database = Cluster.shared().newDatabase();
        Connection connection = DriverManager.getConnection(database.url())) {
      Sql.execute(
          connection,
          "SET standard_conforming_strings = " + hasStandardStrings,
          "SET log_min_messages = fatal");
      QueryExecutor server = connection.unwrap(BaseConnection.class).getQueryExecutor();
      Random random = new Random(SEED);
      int[] compared = new int[2];
      for (int i = 0; i < TEXTS; i++) {
        String text = text(random);
        assertThat(send(server, "ROLLBACK; BEGIN; SAVEPOINT s")).isTrue();
        boolean isValid = send(server, text);
        boolean hasEnded = !send(server, "ROLLBACK TO s");
        if (isValid || hasEnded) {
          assertThat(TransactionCommands.endsTransaction(text, hasStandardStrings))
              .as("seed %d: %s", SEED, text)
              .isEqualTo(hasEnded);
          compared[hasEnded ? 1 : 0]++;
        }
      }
      assertThat(Math.min(compared[0], compared[1])).isGreaterThan(TEXTS / 10);
    }
  }
}
