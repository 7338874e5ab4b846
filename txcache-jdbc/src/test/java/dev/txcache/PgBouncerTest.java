package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import dev.txcache.internal.reason.Reason;
import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.PgBouncer;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Sql;
import dev.txcache.testing.Triggers;
import java.nio.file.Path;
import java.sql.Connection;
import java.util.Collections;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Behind PgBouncer in transaction mode, where clients share backends. */
class PgBouncerTest {
  private static final String[] SCHEMA = {
    "CREATE TABLE t AS SELECT i id, 50 v FROM generate_series(1, 2) i"
  };

  @Test
  void itHitsInvalidatesAndKeepsOneSnapshot(@TempDir Path folder) throws Exception {
    try (Database database = Cluster.shared().newDatabase()) {
      database.execute(SCHEMA);
      assertThat(check(database, 3, folder)).isEmpty();
    }
  }

  /** Two of the backends hold pins. */
  @Test
  void soItDoesOnTriggers(@TempDir Path folder) throws Exception {
    try (Database database = Triggers.database(SCHEMA)) {
      assertThat(check(database, 9, folder).keySet())
          .isSubsetOf(Reason.NOT_ANALYSED.withFix(), Reason.CHANGED_MEANWHILE.withFix());
    }
  }

  /** Returns the reasons for which results were not stored. */
  private static Map<String, Long> check(Database database, int backends, Path folder)
      throws Exception {
    PgBouncer bouncer =
        new PgBouncer(
            database, folder, "default_pool_size = " + backends, "server_round_robin = 1");
    String url = bouncer.url() + "&prepareThreshold=0";
    try (bouncer;
        App pooled = new App(database, pool -> pool.setJdbcUrl(url), TxCacheOptions.defaults())) {
      await().until(() -> pooled.cache.problem().isEmpty());
      Probe first = pooled.probe("SELECT v FROM t WHERE id = 1").loads("50");
      Callable<Void> client =
          () -> {
            for (int i = 0; i < 100; i++) {
              Sql.execute(pooled.source, "UPDATE t SET v = v + 3 - 2 * id");
              try (Connection connection = pooled.readOnly()) {
                assertThat(
                        Integer.parseInt(first.call())
                            + Integer.parseInt(
                                Sql.query(connection, "SELECT v FROM t WHERE id = 2")))
                    .isEqualTo(100);
              }
            }
            return null;
          };
      ExecutorService threads = Executors.newCachedThreadPool();
      for (Future<Void> done : threads.invokeAll(Collections.nCopies(5, client))) {
        done.get();
      }
      threads.shutdown();
      assertThat(first.call()).isEqualTo("550");
      first.hits("550");
      return pooled.cache.statistics().uncacheable();
    }
  }
}
