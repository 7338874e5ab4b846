package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.log.Tags;
import dev.txcache.testing.App;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import java.sql.Connection;
import java.sql.DriverManager;
import java.sql.SQLException;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.extension.RegisterExtension;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** When a read-only transaction goes on at a newer snapshot. */
class SnapshotMoveTest {
  private static final String VALUE = "SELECT v FROM t";
  private static final String OTHER = "SELECT count(*) FROM other";

  @RegisterExtension
  final App app = App.with("CREATE TABLE t AS SELECT 0 v", "CREATE TABLE other AS SELECT 0 v");

  private final Probe value = app.probe(VALUE);

  private void commitInANewTransaction(String sql) throws SQLException {
    try (Connection writer = app.source.getConnection()) {
      writer.setAutoCommit(false);
      Sql.execute(writer, sql);
      writer.commit();
    }
  }

  @ParameterizedTest
  @CsvSource({"true, false", "false, false", "true, true"})
  void readCommittedSeesWhatItsThreadCommits(boolean beginsWithAHit, boolean isStale)
      throws SQLException {
    if (beginsWithAHit) {
      value.loads("0");
    }
    SqlSupplier<Probe> transaction =
        () -> {
          try (Connection connection = app.readOnly()) {
            assertThat(value.call()).isEqualTo("0");
            commitInANewTransaction("UPDATE t SET v = 1");
            assertThat(Sql.query(connection, VALUE)).isEqualTo("1");
            value.loads("1");
            commitInANewTransaction("UPDATE t SET v = 2");
            value.loads("2");

            // That is one snapshot again.
            app.outside("UPDATE t SET v = 3");
            assertThat(Sql.query(connection, VALUE)).isEqualTo("2");
            return value.hits("2");
          }
        };
    if (isStale) {
      Freshness.staleness(Duration.ofMinutes(1)).get(transaction);
    } else {
      transaction.get();
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void repeatableReadDoesNotNorDoesAnotherThreadsCommitCount(boolean isRepeatableRead)
      throws Exception {
    try (Connection connection =
        app.readOnly(
            isRepeatableRead
                ? Connection.TRANSACTION_REPEATABLE_READ
                : Connection.TRANSACTION_READ_COMMITTED)) {
      value.loads("0");
      if (isRepeatableRead) {
        commitInANewTransaction("UPDATE t SET v = 1");
      } else {
        TransactionTest.onAnotherThread(
            () -> Sql.query(app.source, "UPDATE t SET v = 1 RETURNING v"));
      }
      assertThat(Sql.query(connection, VALUE)).isEqualTo("0");
      value.hits("0");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCallThatSpansSuchACommitSeesItAndIsNotStored(boolean transactionIsInside)
      throws SQLException {
    Probe spanning =
        app.probe(
            () -> {
              try (Connection connection = app.readOnly()) {
                String before = Sql.query(connection, VALUE);
                commitInANewTransaction("UPDATE t SET v = v + 1");
                return before + Sql.query(connection, VALUE);
              }
            });
    try (Connection outer = transactionIsInside ? app.source.getConnection() : app.readOnly()) {
      spanning.misses("01").misses("12");
      assertThat(Sql.query(outer, VALUE)).isEqualTo("2");
    }
  }

  @Test
  void itMovesToAPinBetweenDdlAndAChangeToWhatItRead() throws SQLException {
    try (Connection connection = app.readOnly()) {
      value.loads("0");
      app.outside("TRUNCATE other");
      app.outside("UPDATE t SET v = 1");
      assertThat(Sql.query(connection, OTHER) + Sql.query(connection, VALUE)).isEqualTo("00");
    }
    try (Connection connection = app.readOnly()) {
      value.loads("1");
      app.outside("UPDATE t SET v = 2; TRUNCATE other");
      assertThatThrownBy(() -> Sql.query(connection, OTHER))
          .hasFieldOrPropertyWithValue("SQLState", "40001");
    }
  }

  @Test
  void anEvictionOfWhatItReadDoesNotKeepItFromMoving() throws SQLException {
    Engine engine = app.source.unwrap(Engine.class);
    CachedFunction callee =
        engine.newFunction("named", "c", Duration.ZERO, Origin.of(getClass(), "named"));
    Body<SQLException> named =
        new Body<>() {
          @Override
          public Object run() throws SQLException {
            return value.call();
          }

          @Override
          public long[] evictionTags() {
            return Tags.ofEntry("c", null);
          }
        };
    engine.call(callee, new Object[0], named);
    try (Connection connection = app.readOnly()) {
      TxCacheAssertions.assertHit(() -> engine.call(callee, new Object[0], named));
      engine.evict(Tags.ofEviction("c", null), true);
      app.outside("TRUNCATE other");
      assertThat(Sql.query(connection, OTHER)).isEqualTo("0");
    }
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aConnectionThatIsClosedWithoutACommitDoesNotMoveIt(boolean isPooled) throws SQLException {
    String url = app.database.url().replace("jdbc:", "jdbc:txcache:");
    try (Connection connection = app.readOnly()) {
      value.loads("0");
      app.outside("UPDATE t SET v = 1");
      try (Connection other =
          isPooled ? app.source.getConnection() : DriverManager.getConnection(url)) {
        other.setAutoCommit(false);
        Sql.query(other, OTHER);
      }
      value.hits("0");
      assertThat(Sql.query(connection, VALUE)).isEqualTo("0");
    }
    value.loads("1");
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aCallCanWriteInANewTransactionWhateverThePoolsAutocommit(boolean autoCommit)
      throws SQLException {
    app.pool.setAutoCommit(autoCommit);
    Probe audited =
        app.probe(
            () -> {
              String read = value.call();
              commitInANewTransaction("INSERT INTO other VALUES (1)");
              return read;
            });
    try (Connection connection = app.readOnly()) {
      audited.misses("0").misses("0");
      assertThat(Sql.query(connection, OTHER)).isEqualTo("3");
    }
  }
}
