package dev.txcache.internal.postgres;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.postgresql.PGConnection;

/** What the extension says that one pinned statement, or one fetch, has read. */
public final class Report {
  private static final int COUNT = 4;
  private static final int PIECE = 45;
  private static final int WORD = 16;
  private static final int FIELD = WORD + 1;
  private static final int STATUS = 4 * FIELD;
  private static final Pattern REMARK =
      Pattern.compile("\n(?:V([^;]*+)|S([^=;]*+)=(\\p{XDigit}*+));");

  private final long sequence;
  private final long era;
  private final long pin;
  private final long scope;
  private final char status;
  private final long[] tags;
  private final @Nullable String obstacle;
  private final List<Map.Entry<String, String>> settings = new ArrayList<>();
  private @Nullable String variation;

  /**
   * Returns the last report that came on a connection, or null if none can be read. It comes in
   * pieces that are short enough for any pooler, and the first tells how many others there are.
   */
  public static @Nullable Report last(PGConnection connection) {
    String first = connection.getParameterStatus("txcache.reads");
    if (first == null || first.length() < COUNT || !isHex(first, COUNT)) {
      return null;
    }
    int others = HexFormat.fromHexDigits(first, 0, COUNT);
    StringBuilder text = new StringBuilder((others + 1) * PIECE);
    text.append(first, COUNT, first.length());
    for (int i = 1; i <= others; i++) {
      String piece = connection.getParameterStatus("txcache." + Integer.toHexString(i));
      if (piece == null) {
        return null;
      }
      text.append(piece);
    }
    return parse(text.toString());
  }

  private static boolean isHex(String text, int length) {
    for (int i = 0; i < length; i++) {
      if (!HexFormat.isHexDigit(text.charAt(i))) {
        return false;
      }
    }
    return true;
  }

  /** Returns null if the text is no report, so that its statement counts as not followed. */
  static @Nullable Report parse(String text) {
    try {
      return text.length() > STATUS ? new Report(text) : null;
    } catch (IllegalArgumentException e) {
      return null;
    }
  }

  private Report(String text) {
    sequence = word(text, 0);
    era = word(text, FIELD);
    pin = word(text, 2 * FIELD);
    scope = word(text, 3 * FIELD);
    status = text.charAt(STATUS);
    obstacle =
        switch (status) {
          case 'T' -> null;
          case 'C' -> "reads what DDL has just changed";
          case 'W' -> "writes";
          default -> text.substring(STATUS + 1);
        };
    tags = obstacle == null ? readTagsAndRemarks(text) : new long[0];
  }

  private long[] readTagsAndRemarks(String text) {
    int lineBreak = text.indexOf('\n', STATUS);
    int remarksAt = lineBreak < 0 ? text.length() : lineBreak;
    int digits = remarksAt - STATUS - 1;
    if (digits % (2 * WORD) != 0) {
      throw new IllegalArgumentException();
    }
    long[] words = new long[digits / WORD];
    for (int i = 0; i < words.length; i++) {
      words[i] = word(text, STATUS + 1 + i * WORD);
    }
    for (int at = remarksAt; at < text.length(); ) {
      at = readRemark(REMARK.matcher(text).region(at, text.length()));
    }
    return words;
  }

  /** Returns where it ends. */
  private int readRemark(Matcher remark) {
    if (!remark.lookingAt()) {
      throw new IllegalArgumentException();
    }
    String function = remark.group(1);
    if (function == null) {
      settings.add(
          Map.entry(remark.group(2), new String(HexFormat.of().parseHex(remark.group(3)), UTF_8)));
    } else if (variation == null) {
      variation = function.isEmpty() ? "reads the clock" : "calls function " + function + "()";
    }
    return remark.end();
  }

  private static long word(String text, int at) {
    return HexFormat.fromHexDigitsToLong(text, at, at + WORD);
  }

  public long sequence() {
    return sequence;
  }

  public long era() {
    return era;
  }

  public long pin() {
    return pin;
  }

  /** Returns the session's scope, or zero if it is not known. */
  public long scope() {
    return scope;
  }

  /** Returns whether DDL has changed what the statement read, since its pin. */
  public boolean isConflict() {
    return status == 'C';
  }

  /** Returns whether the pin refused a write, and a function swallowed the error. */
  public boolean isRefusedWrite() {
    return status == 'W';
  }

  /** Returns why the read is uncacheable, or null if it has tags. */
  public @Nullable String obstacle() {
    return obstacle;
  }

  /** Nobody may modify them. */
  public long[] tags() {
    return tags;
  }

  /** Returns how it read the clock or random numbers, or null if it did not. */
  public @Nullable String variation() {
    return variation;
  }

  /** Passes on the name and value of each custom setting that it read. */
  public void forEachSetting(BiConsumer<String, String> action) {
    settings.forEach(setting -> action.accept(setting.getKey(), setting.getValue()));
  }
}
