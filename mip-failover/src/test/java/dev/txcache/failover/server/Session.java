package dev.txcache.failover.server;

import static dev.txcache.testing.Polls.soon;
import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.failover.testing.Shop;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import org.postgresql.PGConnection;

/**
 * A session that is typed at. It answers with the rows of all its statements, or with the first
 * error.
 */
final class Session implements AutoCloseable {
  private final Database database;
  private final Connection connection;
  private final int pid;

  Session(Database database) {
    this.database = database;
    try {
      connection = database.connect();
      pid = connection.unwrap(PGConnection.class).getBackendPID();
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }

  String run(String script) {
    StringJoiner answers = new StringJoiner(" ");
    try (Statement statement = connection.createStatement()) {
      for (String sql : script.split(";", -1)) {
        String rows =
            !sql.isBlank() && statement.execute(sql) ? Sql.text(statement.getResultSet()) : "";
        if (!rows.isEmpty()) {
          answers.add(rows);
        }
      }
      return answers.toString();
    } catch (SQLException e) {
      return e.getSQLState() + " " + e.getMessage();
    }
  }

  Session expect(String script, String answer) {
    assertThat(run(script)).as(script).isEqualTo(answer);
    return this;
  }

  Session ok(String script) {
    return expect(script, "");
  }

  /** Returns once the script waits for a lock. */
  CompletableFuture<String> blocked(String script) {
    CompletableFuture<String> answer = Shop.inBackground(() -> run(script));
    assertBlocked(answer);
    return answer;
  }

  void assertBlocked(CompletableFuture<String> answer) {
    soon()
        .until(
            () ->
                answer.isDone()
                    || database
                        .query("SELECT count(*) FROM pg_locks WHERE NOT granted AND pid = " + pid)
                        .equals("1"));
    assertThat(answer).isNotDone();
  }

  @Override
  public void close() {
    try {
      connection.abort(Runnable::run);
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
