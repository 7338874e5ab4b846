package dev.txcache.internal.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.HexFormat;
import java.util.function.BiConsumer;
import org.jspecify.annotations.Nullable;

/** What the extension says that one pinned statement, or one fetch, has read. */
public final class Report {
  private static final int WORD = 16;
  private static final int FIELD = WORD + 1;
  private static final int STATUS = 4 * FIELD;

  private final String text;

  Report(String text) {
    this.text = text;
  }

  public long sequence() {
    return word(0);
  }

  public long era() {
    return word(FIELD);
  }

  public long pin() {
    return word(2 * FIELD);
  }

  /** Returns the session's scope, or zero if it is not known. */
  public long scope() {
    return word(3 * FIELD);
  }

  /** Returns whether DDL has changed what the statement read, since its pin. */
  public boolean isConflict() {
    return text.charAt(STATUS) == 'C';
  }

  /** Returns whether the pin refused a write, and a function swallowed the error. */
  public boolean isRefusedWrite() {
    return text.charAt(STATUS) == 'W';
  }

  /** Returns why the read is uncacheable, or null if it has tags. */
  public @Nullable String obstacle() {
    return switch (text.charAt(STATUS)) {
      case 'T' -> null;
      case 'C' -> "reads what DDL has just changed";
      case 'W' -> "writes";
      default -> text.substring(STATUS + 1);
    };
  }

  public long[] tags() {
    long[] tags = new long[(remarksAt() - STATUS - 1) / WORD];
    for (int i = 0; i < tags.length; i++) {
      tags[i] = word(STATUS + 1 + i * WORD);
    }
    return tags;
  }

  /** Returns how it read the clock or random numbers, or null if it did not. */
  public @Nullable String variation() {
    int at = text.indexOf("\nV", STATUS);
    if (at < 0) {
      return null;
    }
    String function = text.substring(at + 2, text.indexOf(';', at));
    return function.isEmpty() ? "reads the clock" : "calls function " + function + "()";
  }

  /** Passes on the name and value of each custom setting that it read. */
  public void forEachSetting(BiConsumer<String, String> action) {
    for (int at = text.indexOf("\nS", STATUS); at >= 0; at = text.indexOf("\nS", at + 1)) {
      int equals = text.indexOf('=', at);
      byte[] value = HexFormat.of().parseHex(text, equals + 1, text.indexOf(';', at));
      action.accept(text.substring(at + 2, equals), new String(value, UTF_8));
    }
  }

  private int remarksAt() {
    int at = text.indexOf('\n', STATUS);
    return at < 0 ? text.length() : at;
  }

  private long word(int at) {
    return HexFormat.fromHexDigitsToLong(text, at, at + WORD);
  }
}
