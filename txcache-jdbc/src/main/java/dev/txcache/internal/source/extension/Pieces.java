package dev.txcache.internal.source.extension;

import java.util.HexFormat;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/**
 * A text that the extension sends as several parameter statuses, each short enough for any pooler
 * that may be in between. The first piece tells how many others there are.
 */
final class Pieces {
  static final Pieces OF_REPORT = new Pieces("txcache.reads", "txcache.");
  static final Pieces OF_NEWS = new Pieces("txcache.news", "txcache.n");

  private static final int COUNT = 4;

  private final String name;
  private final String prefix;
  private final String[] firstNames;

  private Pieces(String name, String prefix) {
    this.name = name;
    this.prefix = prefix;
    this.firstNames = IntStream.range(0, 64).mapToObj(this::nameOf).toArray(String[]::new);
  }

  private String nameOf(int number) {
    return prefix + Integer.toHexString(number);
  }

  /** Returns the first piece, which is a new string each time that a text has come. */
  @Nullable String first(PGConnection connection) {
    return connection.getParameterStatus(name);
  }

  /** Returns the last text that came on a connection, or null if none can be read. */
  @Nullable String last(PGConnection connection) {
    String first = first(connection);
    if (first == null || !hasCount(first)) {
      return null;
    }
    int others = HexFormat.fromHexDigits(first, 0, COUNT);
    if (others == 0) {
      return first.substring(COUNT);
    }
    StringBuilder text = new StringBuilder();
    text.append(first, COUNT, first.length());
    for (int i = 1; i <= others; i++) {
      String piece =
          connection.getParameterStatus(i < firstNames.length ? firstNames[i] : nameOf(i));
      if (piece == null) {
        return null;
      }
      text.append(piece);
    }
    return text.toString();
  }

  private static boolean hasCount(String first) {
    for (int i = 0; i < COUNT; i++) {
      if (i == first.length() || !HexFormat.isHexDigit(first.charAt(i))) {
        return false;
      }
    }
    return true;
  }
}
