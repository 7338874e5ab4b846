package dev.txcache.internal.jdbc;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What can be told of SQL from its first words.
 *
 * <p>This only decides how a pin is entered. What a statement reads or writes is the server's to
 * say, so anything unclear is {@link #OTHER}.
 */
enum SqlKind {
  /** One query, which can share a round trip with the call that enters its pin. */
  QUERY,
  /** Reads no rows, and may have to come before the transaction's first query. */
  SESSION,
  /** Makes the transaction one that no pin may be put on. */
  UNPINNABLE,
  /** Ends the transaction. */
  END,
  OTHER;

  private static final Pattern ROLLBACK_TO = Pattern.compile("(?i)\\sto\\b");
  private static final Pattern SETS_TRANSACTION =
      Pattern.compile("(?is)\\s*set\\s+transaction\\s.*(snapshot|write|;\\s*\\S)");

  private static final Pattern SETS_CUSTOM_SETTING =
      Pattern.compile(
          """
          (?ix) \\s* (?: set \\s+ (?:local\\s+|session\\s+)? "? (\\w+\\.[\\w.]+) "? (?:\\s*=|\\s+to\\s) [^;]*
            | select \\s+ set_config \\s* \\( \\s* '(\\w+\\.[\\w.]+)' \\s*,\\s* (?:\\?|'[^'\\\\]*') \\s*,\\s* (?:true|false|\\?) \\s* \\)
          ) [\\s;]*
          """);

  /** Returns the custom setting that the SQL sets, if it does nothing else. */
  static @Nullable String customSettingSetBy(String sql) {
    Matcher matcher = SETS_CUSTOM_SETTING.matcher(sql);
    return matcher.matches() ? matcher.group(matcher.group(1) == null ? 2 : 1) : null;
  }

  boolean readsRows() {
    return this == QUERY || this == OTHER;
  }

  static SqlKind of(String sql) {
    int start = firstWord(sql);
    if (sql.regionMatches(true, start, "set", 0, 3) && SETS_TRANSACTION.matcher(sql).lookingAt()) {
      return UNPINNABLE;
    }
    int semicolon = sql.indexOf(';');
    if (semicolon >= 0 && !sql.substring(semicolon + 1).isBlank()) {
      return OTHER;
    }
    int end = start;
    while (end < sql.length() && Character.isLetter(sql.charAt(end))) {
      end++;
    }
    return switch (sql.substring(start, end).toLowerCase(Locale.ROOT)) {
      case "select", "with", "values", "table" -> QUERY;
      case "set", "reset", "show", "lock", "savepoint", "release", "begin", "start" -> SESSION;
      case "rollback" -> ROLLBACK_TO.matcher(sql).find() ? SESSION : END;
      case "commit", "end", "abort" -> END;
      default -> OTHER;
    };
  }

  /** Skips space, opening parentheses and comments, or gives up by returning the length. */
  private static int firstWord(String sql) {
    int at = 0;
    while (at < sql.length()) {
      char next = sql.charAt(at);
      if (next == '(' || Character.isWhitespace(next)) {
        at++;
      } else if (sql.startsWith("--", at)) {
        int end = sql.indexOf('\n', at);
        at = end < 0 ? sql.length() : end;
      } else if (sql.startsWith("/*", at)) {
        int end = sql.indexOf("*/", at + 2);
        boolean nests = end >= 0 && sql.lastIndexOf("/*", end) > at;
        at = end < 0 || nests ? sql.length() : end + 2;
      } else {
        break;
      }
    }
    return at;
  }
}
