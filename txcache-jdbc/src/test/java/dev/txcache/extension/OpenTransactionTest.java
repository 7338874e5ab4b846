package dev.txcache.extension;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.TxCacheOptions;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import dev.txcache.testing.TappedSockets;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import org.postgresql.PGConnection;
import org.postgresql.copy.CopyIn;
import org.postgresql.jdbc.PgConnection;

/** A backend tells of its open transaction's writes only once the driver has asked. */
class OpenTransactionTest {
  /** Can make that question fail on the server, as a stray cancel would. */
  public static final class Spoiler extends TappedSockets {
    static volatile boolean spoils;

    @Override
    protected Tap newTap() {
      return (bytes, from, length) -> {
        int at = new String(bytes, from, length, ISO_8859_1).indexOf("SHOW txcache");
        if (spoils && at >= 0) {
          bytes[from + at] = 'X';
        }
      };
    }
  }

  @RegisterExtension
  final App app =
      new App(
          Cluster.shared().newDatabase(),
          pool -> pool.addDataSourceProperty("socketFactory", Spoiler.class.getName()),
          TxCacheOptions.defaults());

  private final Probe value = app.probe("SELECT v FROM t");

  @BeforeEach
  void load() throws SQLException {
    Spoiler.spoils = false;
    app.outside("CREATE TABLE t AS SELECT 1 v", "CREATE TABLE other (n int)");
    value.loads("1");
  }

  @Test
  void aSessionThatNeverAsksIsNotTold() throws SQLException {
    try (Connection connection = app.database.connect()) {
      PGConnection pgjdbc = connection.unwrap(PGConnection.class);
      connection.setAutoCommit(false);
      Sql.execute(connection, "UPDATE t SET v = 2");
      assertThat(pgjdbc.getParameterStatus("txcache.open")).isNull();
      Sql.execute(connection, "SHOW txcache.resend_scope");
      assertThat(pgjdbc.getParameterStatus("txcache.open")).endsWith(" 1");
    }
  }

  @Test
  void aConnectionThatHasBeenInAPinStillAsks() throws SQLException {
    try (Connection connection = app.readOnly()) {
      Probe own = app.probe(() -> Sql.query(connection, "SELECT v FROM t")).loads("1");
      connection.commit();
      connection.setReadOnly(false);
      Sql.execute(connection, "INSERT INTO other VALUES (1)");
      own.hits("1");
      Sql.execute(connection, "UPDATE t SET v = 2");
      own.misses("2");
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"commit", "autocommit", "sql"})
  void aQuestionThatAbortsTheTransactionFailsItsCommit(String how) throws SQLException {
    try (Connection connection = app.source.getConnection()) {
      connection.setAutoCommit(false);
      Sql.execute(connection, "INSERT INTO other VALUES (1)");
      Spoiler.spoils = true;
      value.misses("1");
      assertThatThrownBy(
              () -> {
                switch (how) {
                  case "commit" -> connection.commit();
                  case "autocommit" -> connection.setAutoCommit(true);
                  default -> Sql.execute(connection, "COMMIT");
                }
              })
          .isInstanceOf(SQLException.class)
          .hasMessageContaining("rolled back");
      assertThat(Sql.query(connection, "SELECT count(*) FROM other")).isEqualTo("0");
    }
  }

  @Test
  void nothingIsAskedOfAConnectionThatMayBeCopying() {
    Assertions.assertTimeoutPreemptively(
        Duration.ofSeconds(30),
        () -> {
          try (Connection connection = app.source.getConnection()) {
            connection.setAutoCommit(false);
            PgConnection pgjdbc = connection.unwrap(PgConnection.class);
            connection.commit();
            CopyIn copy = pgjdbc.getCopyAPI().copyIn("COPY other FROM STDIN");
            byte[] row = (value.call() + "\n").getBytes(ISO_8859_1);
            copy.writeToCopy(row, 0, row.length);
            assertThat(copy.endCopy()).isOne();
          }
        });
  }
}
