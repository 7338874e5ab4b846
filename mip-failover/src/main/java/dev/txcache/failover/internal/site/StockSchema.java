package dev.txcache.failover.internal.site;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The SQL for a database that lacks the sibling patches. A released script never changes. */
public final class StockSchema {
  private StockSchema() {}

  /** Returns the SQL that creates the first version of the schema, and then upgrades it. */
  public static String creation() {
    return readScript("outcomes.sql") + readScript("stock.sql") + upgrade();
  }

  /** Returns the SQL that brings any earlier version up to date. It can be run twice. */
  public static String upgrade() {
    return readScript("takeovers.sql") + readScript("stock-2.sql");
  }

  private static String readScript(String name) {
    try (InputStream in = StockSchema.class.getResourceAsStream("/dev/txcache/failover/" + name)) {
      return new String(requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
