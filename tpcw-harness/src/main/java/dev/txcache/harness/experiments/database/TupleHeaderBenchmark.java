package dev.txcache.harness.experiments.database;

import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.PrivateServer;
import dev.txcache.harness.engine.Server;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.engine.Sql;
import dev.txcache.harness.report.Results;
import dev.txcache.harness.report.Row;
import dev.txcache.harness.tpcw.Loader;
import dev.txcache.harness.tpcw.Scale;
import java.io.IOException;
import java.sql.SQLException;
import java.util.Collections;
import java.util.List;
import org.springframework.jdbc.core.simple.JdbcClient;
import org.springframework.jdbc.datasource.DriverManagerDataSource;

/**
 * What the paper's 8 more bytes in each tuple's header would cost TPC-W's tables, and what our
 * patch does.
 */
public final class TupleHeaderBenchmark {
  private static final String OVERHEAD = "8 more: tuple +%";
  private static final String PAGE_OVERHEAD = "8 more: pages +%";
  private static final String PATCHED_OVERHEAD = "patched: pages +%";

  /** The mean size of a tuple in the paper, and what its 8 bytes add, in percent. */
  private record Published(String table, double bytes, double overhead) {}

  private static final List<Published> TABLES =
      List.of(
          new Published("address", 154.1, 5.2),
          new Published("author", 410.9, 1.9),
          new Published("cc_xacts", 126.6, 6.3),
          new Published("country", 63.2, 12.6),
          new Published("customer", 491.3, 1.6),
          new Published("item", 593.9, 1.3),
          new Published("orders", 96.8, 8.3),
          new Published("order_line", 115.8, 6.9));

  private record Stored(double tuples, double bytes, double pages) {
    static final Stored NOTHING = new Stored(0, 0, 0);

    /**
     * The size of a whole row is that of its tuple, header included. Empty pages at the end are not
     * counted.
     */
    static Stored of(String url, String table) {
      return JdbcClient.create(new DriverManagerDataSource(url))
          .sql(
              "SELECT count(*), sum(pg_column_size(t.*)), (max(ctid)::text::point)[0] + 1 FROM %s t"
                  .formatted(table))
          .query((row, number) -> new Stored(row.getDouble(1), row.getDouble(2), row.getDouble(3)))
          .single();
    }

    Stored plus(Stored other) {
      return new Stored(tuples + other.tuples, bytes + other.bytes, pages + other.pages);
    }
  }

  private TupleHeaderBenchmark() {}

  public static Results run(Setup setup) throws Exception {
    try (PrivateServer stock = setup.privateServer(PrivateServer.Kind.STOCK, "fsync = off");
        PrivateServer patched = setup.privateServer(PrivateServer.Kind.PATCHED, "fsync = off")) {
      Results results =
          Results.begin(
              "tuple-header",
              "Each TPC-W table as stock PostgreSQL stores it; with a bigint before its first column, which aligns as a header of 8 more bytes would; and on the server with the sibling patches.",
              stock.describe());
      measure(
          results,
          "Small data set",
          new Published("all", 163.8, 4.9),
          setup.size().of(Scale.TOY, new Scale(10_000, 11), new Scale(10_000, 11)),
          stock,
          patched,
          setup.seed());
      if (setup.size() != Size.SMOKE) {
        measure(
            results,
            "Large data set",
            new Published("all", 429.3, 1.9),
            setup.size() == Size.FULL ? new Scale(100_000, 780) : Scale.STANDARD,
            stock,
            patched,
            setup.seed());
      }
      results
          .published()
          .add(
              "Romano and Quaglia, DSN 2008, on PostgreSQL 8.1: 4.9% more over 250,000 tuples, and 1.9% over 17 million, whose mean size shows them to be mostly items.");
      return results;
    }
  }

  private static void measure(
      Results results,
      String part,
      Published all,
      Scale scale,
      Server stock,
      Server patched,
      long seed)
      throws IOException, SQLException {
    String stockUrl = stock.create();
    String patchedUrl = patched.create();
    Sql.execute(patchedUrl, "CREATE EXTENSION mip");
    Loader.loadWithoutIndexes(stockUrl, scale, seed);
    Loader.loadWithoutIndexes(patchedUrl, scale, seed);
    List<Stored> sums = Collections.nCopies(3, Stored.NOTHING);
    for (Published table : TABLES) {
      Sql.execute(
          stockUrl,
          "DROP TABLE IF EXISTS wider",
          "CREATE TABLE wider AS SELECT 0::int8 header, * FROM " + table.table);
      List<Stored> ways =
          List.of(
              Stored.of(stockUrl, table.table),
              Stored.of(stockUrl, "wider"),
              Stored.of(patchedUrl, table.table));
      add(results.row(part, table.table), ways, table);
      sums =
          List.of(
              sums.get(0).plus(ways.get(0)),
              sums.get(1).plus(ways.get(1)),
              sums.get(2).plus(ways.get(2)));
    }
    add(results.row(part, "weighted"), sums, all);
    results.row(part, Results.PUBLISHED + ", weighted").add(OVERHEAD, all.overhead);
    results.bars(part, OVERHEAD, PAGE_OVERHEAD);
    results.judgeNone(part + ": the patch adds no page", results.all(part, PATCHED_OVERHEAD));
  }

  /** Takes the table as stock, wider and patched. */
  private static void add(Row row, List<Stored> ways, Published published) {
    Stored stock = ways.get(0);
    Stored wider = ways.get(1);
    Stored patched = ways.get(2);
    row.add("tuples", stock.tuples);
    row.add("bytes", stock.bytes / stock.tuples);
    row.add("pages", stock.pages);
    row.add("8 more: bytes", wider.bytes / wider.tuples);
    row.add("8 more: pages", wider.pages);
    row.add(OVERHEAD, 100 * (wider.bytes / stock.bytes - 1));
    row.add(PAGE_OVERHEAD, 100 * (wider.pages / stock.pages - 1));
    row.add("patched: bytes", patched.bytes / patched.tuples);
    row.add("patched: pages", patched.pages);
    row.add(PATCHED_OVERHEAD, 100 * (patched.pages / stock.pages - 1));
    row.add("published: bytes", published.bytes);
    row.add("published: +%", published.overhead);
  }
}
