package dev.txcache.extension;

import static org.assertj.core.api.Assertions.assertThat;

import dev.txcache.testing.App;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Database;
import dev.txcache.testing.Polls;
import dev.txcache.testing.Probe;
import dev.txcache.testing.Released;
import java.sql.SQLException;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A database and a {@code ./txcache db} folder of the last release, opened by today's code. */
@Tag("slow")
class ReleasedDatabaseTest {
  private static final String CONTENTS =
      """
      SELECT (SELECT md5(string_agg(item::text, '' ORDER BY id)) FROM item),
             (SELECT relacl FROM pg_class WHERE relname = 'item'),
             (SELECT proacl FROM pg_proc WHERE oid = 'txcache.feed'::regproc)
      """;

  private static final String DEFINITIONS =
      """
      SELECT extversion, string_agg(pg_get_functiondef(p.oid), '' ORDER BY p.oid::regprocedure::text)
      FROM pg_extension, pg_proc p WHERE extname = 'txcache' AND pronamespace = 'txcache'::regnamespace
      GROUP BY 1
      """;

  @Test
  void itKeepsItsDataAndGrantsAndCachesAgain() throws SQLException {
    try (Cluster cluster = new Cluster().from(Released.checkout()).start()) {
      Database database = cluster.newDatabase();
      database.execute(
          "CREATE TABLE item AS SELECT i id, 10 * i price FROM generate_series(1, 1000) i",
          "CREATE ROLE app LOGIN PASSWORD 'app'",
          "CREATE ROLE stranger LOGIN PASSWORD 'stranger'",
          "GRANT SELECT ON item TO app, stranger",
          "GRANT EXECUTE ON FUNCTION txcache.feed TO app",
          "BEGIN",
          "UPDATE item SET price = 11 WHERE id = 1",
          "PREPARE TRANSACTION 'released'");
      String contents = database.query(CONTENTS);

      try (App app = new App(database.as("app"))) {
        Probe first = app.probe("SELECT price FROM item WHERE id = 1").misses("10").misses("10");
        assertThat(app.cache.problem().orElseThrow())
            .contains("speaks protocol 1", "upgrade the extension");

        cluster.restartFrom(Cluster.CHECKOUT);
        app.pool.getHikariPoolMXBean().softEvictConnections();
        database.execute("ALTER EXTENSION txcache UPDATE");
        assertThat(database.query(CONTENTS)).isEqualTo(contents);
        assertThat(database.query(DEFINITIONS)).isEqualTo(freshDefinitions(cluster));

        Polls.soon().ignoreExceptions().untilAsserted(() -> first.hits("10"));
        database.execute("COMMIT PREPARED 'released'");
        app.outside();
        first.loads("11");

        Probe second = app.probe("SELECT price FROM item WHERE id = 2").loads("20");
        database.execute("UPDATE item SET price = 21 WHERE id = 2");
        app.outside();
        second.loads("21");
        first.hits("11");
      }
      try (App stranger = new App(database.as("stranger"))) {
        stranger.probe("SELECT price FROM item WHERE id = 3").misses("30").misses("30");
        assertThat(stranger.cache.problem().orElseThrow()).contains("GRANT EXECUTE");
      }

      // As the released driver asks.
      assertThat(database.query("SELECT get_byte(txcache.feed(1, 1, 0, 0, 0), 1)")).isEqualTo("6");
      assertThat(cluster.log()).contains("and this client 1", "Upgrade the client's TxCache");
    }
  }

  private static String freshDefinitions(Cluster cluster) {
    cluster.admin().execute("CREATE DATABASE fresh TEMPLATE template0");
    cluster.database("fresh").execute("CREATE EXTENSION txcache");
    return cluster.database("fresh").query(DEFINITIONS);
  }
}
