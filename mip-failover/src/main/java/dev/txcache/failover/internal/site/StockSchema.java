package dev.txcache.failover.internal.site;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;

/** The SQL for a database that lacks the sibling patches. A released script never changes. */
public final class StockSchema {
  private StockSchema() {}

  /** Returns the first version, and its upgrades. */
  public static String creation() {
    return script("outcomes.sql") + script("stock.sql") + upgrade();
  }

  /** Returns what brings any earlier version up to date. It can be run twice. */
  public static String upgrade() {
    return script("takeovers.sql") + script("stock-2.sql");
  }

  private static String script(String name) {
    try (InputStream in = StockSchema.class.getResourceAsStream("/dev/txcache/failover/" + name)) {
      return new String(requireNonNull(in, name).readAllBytes(), UTF_8);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }
}
