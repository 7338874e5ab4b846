package dev.txcache.internal.settings;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Reads the sizes that users write in URLs and options. */
public final class Sizes {
  private Sizes() {}

  /** Takes a whole number and a unit. The error names the given setting. */
  public static long parse(String name, String text) {
    Matcher size = Pattern.compile("([0-9]{1,9}) ?(?i:([KMG]?)B)?").matcher(text);
    if (!size.matches()) {
      throw new IllegalArgumentException(
          "%s: '%s' is not a size; write it as 512KB, 64MB or 1GB".formatted(name, text));
    }
    String unit = size.group(2) == null ? "" : size.group(2).toUpperCase(Locale.ROOT);
    return Long.parseLong(size.group(1)) << (10 * " KMG".indexOf(unit));
  }
}
