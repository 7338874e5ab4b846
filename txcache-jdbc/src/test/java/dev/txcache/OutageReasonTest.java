package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import dev.txcache.internal.reason.Reason;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.sql.SQLException;
import org.junit.jupiter.api.Test;

/** An outage must not be blamed on the application, or on a setting. */
class OutageReasonTest {
  @Test
  void aStoppedDatabaseIsNamedAndARestartedOneCachesFromItsFirstCall() throws SQLException {
    try (Cluster cluster = new Cluster().start()) {
      Database database = cluster.newDatabase();
      database.execute("CREATE TABLE t AS SELECT 1 AS n");
      try (App app =
          new App(database, pool -> pool.setConnectionTimeout(500), TxCacheOptions.defaults())) {
        SqlFunction<Integer, String> read =
            app.cache.function("read", key -> Sql.query(app.source, "SELECT n FROM t"));
        read.apply(1);
        TxCacheAssertions.assertHit(() -> read.apply(1));

        cluster.stop();
        await().until(() -> app.cache.problem().isPresent());
        assertThatThrownBy(() -> read.apply(1)).isInstanceOf(SQLException.class);
        assertThat(app.cache.statistics().bypasses())
            .containsOnlyKeys(Reason.DATABASE_UNAVAILABLE.withFix());

        cluster.start();
        app.pool.getHikariPoolMXBean().softEvictConnections();
        await().ignoreExceptions().until(() -> Sql.query(app.pool, "SELECT 1").equals("1"));
        await().until(() -> app.cache.problem().isEmpty());
        app.outside("UPDATE t SET n = 2");
        assertThat(read.apply(1)).isEqualTo("2");
        assertThat(app.cache.statistics().uncacheable()).isEmpty();
        TxCacheAssertions.assertHit(() -> read.apply(1));
        database.execute("UPDATE t SET n = 3");
        assertThat(TxCacheAssertions.assertInvalidated(() -> read.apply(1))).isEqualTo("3");
      }
    }
  }
}
