package dev.txcache.internal.settings;

import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads and checks the sizes that users write in URLs and options. */
public final class Sizes {
  private static final Pattern SIZE = Pattern.compile("\\+?([0-9]+)\\s*(?i:([KMGT]?)B)?");
  private static final long MIN_NEAR_CACHE = 64 << 10;

  private Sizes() {}

  /**
   * Parses a size as Spring's {@code DataSize} does, but ignoring case: a whole number with an
   * optional unit of B, KB, MB, GB or TB. An error message begins with the setting's name.
   */
  public static long parse(String name, String text) {
    Matcher size = SIZE.matcher(text.strip());
    if (!size.matches()) {
      throw new IllegalArgumentException(
          "%s: '%s' is not a size; write a whole number of bytes, or as 512KB, 64MB or 1GB"
              .formatted(name, text));
    }
    String unit = size.group(2) == null ? "" : size.group(2).toUpperCase(Locale.ROOT);
    BigInteger bytes = new BigInteger(size.group(1)).shiftLeft(10 * " KMGT".indexOf(unit));
    if (bytes.bitLength() > 60) {
      throw new IllegalArgumentException(
          "%s: '%s' is more than any heap can hold; lower it".formatted(name, text));
    }
    return bytes.longValue();
  }

  /** Validates and returns {@code txcache.max-size}. Throws if it is tiny or the heap too small. */
  public static long ofNearCache(long bytes) {
    if (bytes < MIN_NEAR_CACHE) {
      throw new IllegalArgumentException(
          "txcache.max-size must be at least %d bytes, not %d; a number without a unit, such as MB, is bytes"
              .formatted(MIN_NEAR_CACHE, bytes));
    }
    long heap = Runtime.getRuntime().maxMemory();
    // The change logs and the application need at least a quarter of the heap.
    long limit = heap / 4 * 3;
    if (bytes > limit) {
      throw new IllegalArgumentException(
          "txcache.max-size is %d MB, which a heap of %d MB cannot hold. Lower it to %dMB or less, or raise -Xmx"
              .formatted(bytes >> 20, heap >> 20, limit >> 20));
    }
    return bytes;
  }
}
