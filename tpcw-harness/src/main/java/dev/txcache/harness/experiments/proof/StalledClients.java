package dev.txcache.harness.experiments.proof;

import dev.txcache.SqlFunction;
import dev.txcache.TxCacheDataSource;
import dev.txcache.harness.chaos.Link;
import dev.txcache.harness.engine.Resources;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.engine.Waiting;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import java.net.URI;
import java.sql.Connection;
import java.time.Duration;
import org.springframework.jdbc.core.simple.JdbcClient;

/** How long a client that stalls in a transaction of hits keeps VACUUM from a table's dead rows. */
final class StalledClients {
  // The server's limits, which are shorter than the defaults only to save time.
  static final Duration LEASE_TIMEOUT = Duration.ofSeconds(4);
  static final Duration MAX_PIN_AGE = Duration.ofSeconds(8);

  private static final String PART = "A stalled client";
  private static final String HELD = "held VACUUM back, s";

  private StalledClients() {}

  static void measure(String url, Results results) throws Exception {
    measure(url, true, results, "Gone silent", LEASE_TIMEOUT);
    measure(url, false, results, "Alive, and never ends its transaction", MAX_PIN_AGE);
  }

  private static void measure(
      String url, boolean goesSilent, Results results, String name, Duration limit)
      throws Exception {
    Sql.execute(
        url,
        "DROP TABLE IF EXISTS doomed",
        "CREATE TABLE doomed WITH (autovacuum_enabled = off) AS SELECT generate_series(1, 1000) id");
    int port = URI.create(url.substring("jdbc:".length())).getPort();
    try (Resources resources = new Resources()) {
      Link link = new Link(port);
      TxCacheDataSource source =
          resources.add(
              new TxCacheDataSource(
                  resources.add(
                      Sql.pool(url.replace(":" + port + "/", ":" + link.port() + "/"), 1))));
      resources.add(link);
      SqlFunction<Integer, Integer> rows =
          source
              .cache()
              .function(
                  "rows",
                  unused ->
                      JdbcClient.create(source)
                          .sql("SELECT count(*) FROM doomed")
                          .query(Integer.class)
                          .single());
      rows.apply(0);
      Connection stalled = resources.add(source.getConnection());
      stalled.setReadOnly(true);
      stalled.setAutoCommit(false);
      rows.apply(0);
      if (source.cache().statistics().hits() != 1) {
        throw new IllegalStateException(
            "The client that is to stall has had no hit: " + source.cache().statistics());
      }
      if (goesSilent) {
        link.silence();
      }
      Sql.execute(url, "DELETE FROM doomed");
      Row row = results.row(PART, name);
      row.add(
          HELD,
          Waiting.until(
              "VACUUM",
              () -> {
                Sql.execute(url, "VACUUM doomed");
                return Sql.query(url, Long.class, "SELECT pg_relation_size('doomed')") == 0;
              }));
      row.add("the server's limit, s", (double) limit.toSeconds());
      // Less than half would mean that it had held nothing in the first place.
      results.judge(
          name + ": VACUUM is held back until the limit, and at most a second more",
          row.get(HELD),
          seconds -> seconds > limit.toSeconds() / 2.0 && seconds <= limit.toSeconds() + 1.0);
    }
  }
}
