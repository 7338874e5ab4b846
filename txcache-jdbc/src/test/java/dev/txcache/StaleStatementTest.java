package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A migration leaves statements that are prepared on the server with the wrong columns. */
class StaleStatementTest {
  private static final String ALL = "SELECT * FROM t";
  private static final String MIGRATION = "ALTER TABLE t ADD w int DEFAULT 7";

  /** More than pgjdbc's threshold for preparing. */
  private static final int OFTEN = 7;

  @RegisterExtension final App app = App.with("CREATE TABLE t AS SELECT 0 v");

  @BeforeEach
  void useOneConnection() {
    app.pool.setMaximumPoolSize(1);
  }

  /** A scrolling result cannot share a round trip with its pin. */
  @ParameterizedTest
  @ValueSource(ints = {ResultSet.TYPE_FORWARD_ONLY, ResultSet.TYPE_SCROLL_INSENSITIVE})
  void aCallInAutocommitModeHealsAsPgjdbcWould(int type) throws SQLException {
    Probe all =
        app.probe(
            () -> {
              try (Connection connection = app.source.getConnection();
                  PreparedStatement query =
                      connection.prepareStatement(ALL, type, ResultSet.CONCUR_READ_ONLY)) {
                return Sql.text(query.executeQuery());
              }
            });
    for (int v = 1; v <= OFTEN; v++) {
      Sql.execute(app.source, "UPDATE t SET v = " + v);
      all.loads("" + v);
    }
    app.outside(MIGRATION);
    all.misses(OFTEN + ",7");
    all.call();
    all.hits(OFTEN + ",7");
  }

  /** Without TxCache there would be one prepared statement, which the autocommit run would heal. */
  @Test
  void theCopyThatEntersAPinHealsToo() throws SQLException {
    for (int i = 0; i < OFTEN; i++) {
      assertThat(inSnapshot(ALL)).isEqualTo("0");
    }
    app.outside(MIGRATION);
    assertThat(Sql.query(app.source, ALL)).isEqualTo("0,7");
    assertThat(inSnapshot(ALL)).isEqualTo("0,7");
  }

  @Test
  void theCallThatEntersAPinOutlivesAnUnseenDeallocate() throws SQLException {
    for (int i = 0; i <= OFTEN; i++) {
      try (Connection connection = app.readOnly()) {
        Sql.execute(connection, "DO 'BEGIN EXECUTE ''DEALLOCATE ALL''; END'");
        app.probe(() -> Sql.text(connection.createStatement().executeQuery(ALL))).loads("0");
        connection.createStatement().execute("COMMIT");
      }
    }
  }

  @Test
  void aCursorThatIsDoneDoesNotKeepATransactionFromMovingPastDdl() throws SQLException {
    app.database.execute("CREATE TABLE u AS SELECT generate_series(1, 3) v");
    Probe count = app.probe("SELECT count(*) FROM u").loads("3");
    try (Connection connection = app.readOnly();
        PreparedStatement query = connection.prepareStatement("TABLE u")) {
      count.hits("3");
      query.setFetchSize(2);
      assertThat(Sql.text(query.executeQuery())).isEqualTo("1;2;3");
      app.outside("ALTER TABLE t ALTER v TYPE bigint");
      assertThat(Sql.query(connection, ALL)).isEqualTo("0");
    }
  }

  private String inSnapshot(String sql) throws SQLException {
    try (Connection connection = app.readOnly(Connection.TRANSACTION_REPEATABLE_READ)) {
      return Sql.query(connection, sql);
    }
  }
}
