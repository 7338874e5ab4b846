package dev.txcache.internal.postgres;

import java.util.HexFormat;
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

  /** Returns why the read is uncacheable, or null if it has tags. */
  public @Nullable String obstacle() {
    return text.charAt(STATUS) == 'T' ? null : text.substring(STATUS + 1);
  }

  public long[] tags() {
    long[] tags = new long[(text.length() - STATUS - 1) / WORD];
    for (int i = 0; i < tags.length; i++) {
      tags[i] = word(STATUS + 1 + i * WORD);
    }
    return tags;
  }

  private long word(int at) {
    return HexFormat.fromHexDigitsToLong(text, at, at + WORD);
  }
}
