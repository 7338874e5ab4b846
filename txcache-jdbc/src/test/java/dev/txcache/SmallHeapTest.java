package dev.txcache;

import static org.assertj.core.api.Assertions.assertThat;

import com.zaxxer.hikari.HikariDataSource;
import dev.txcache.testing.Cluster;
import dev.txcache.testing.Commands;
import dev.txcache.testing.Database;
import dev.txcache.testing.Sql;
import java.net.URI;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Fills the caches of a process whose heap holds only itself and twice their bound. */
@Tag("slow")
class SmallHeapTest {
  @ParameterizedTest
  @CsvSource({"URIS, 1", "URIS, 20", "HALF_REGIONS, 2"})
  void itSurvivesAndHits(Results results, int dataSources) {
    try (Database database = Cluster.shared().newDatabase()) {
      database.execute("CREATE TABLE one AS SELECT 1 AS n");
      String output =
          Commands.run(
              Commands.JAVA,
              "-Xmx80m",
              "-XX:+UseG1GC",
              "-XX:TieredStopAtLevel=1",
              "-XX:+ExitOnOutOfMemoryError",
              "-cp",
              System.getProperty("java.class.path"),
              Application.class.getName(),
              database.url(),
              results,
              dataSources);
      assertThat(output).contains("all hit");
    }
  }

  @SuppressWarnings("ImmutableEnumChecker")
  enum Results {
    URIS(1000, id -> URI.create("https://shop.example/" + "p".repeat(50_000) + id)),
    HALF_REGIONS(200, id -> new byte[530_000]);

    final int keys;
    final IntFunction<Object> maker;

    Results(int keys, IntFunction<Object> maker) {
      this.keys = keys;
      this.maker = maker;
    }
  }

  static final class Application {
    private Application() {}

    public static void main(String[] arguments) throws SQLException {
      Results results = Results.valueOf(arguments[1]);
      int count = Integer.parseInt(arguments[2]);
      List<TxCacheDataSource> sources = new ArrayList<>();
      while (sources.size() < count) {
        HikariDataSource pool = new HikariDataSource();
        pool.setJdbcUrl(arguments[0]);
        pool.setMaximumPoolSize(1);
        TxCacheDataSource source =
            new TxCacheDataSource(
                pool,
                TxCacheOptions.defaults().withMaxSize(32 << 20).withMaxLag(Duration.ofMinutes(1)));
        sources.add(source);
        SqlFunction<Integer, Object> function =
            source
                .cache()
                .function(
                    "result",
                    id ->
                        results.maker.apply(
                            Integer.parseInt(Sql.query(source, "SELECT n + ? FROM one", id))));
        for (int id = 0; id < results.keys / count; id++) {
          function.apply(id);
          function.apply(id);
        }
      }
      boolean allHit = sources.stream().allMatch(source -> source.cache().statistics().hits() > 0);
      System.out.println(allHit ? "all hit" : "some never hit");
      System.exit(0);
    }
  }
}
