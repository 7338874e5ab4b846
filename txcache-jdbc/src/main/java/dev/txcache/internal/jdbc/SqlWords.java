package dev.txcache.internal.jdbc;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import org.postgresql.core.Parser;

/** Finds the words of SQL text, in lower case, past comments and quoted text. */
final class SqlWords {
  /** Enough for any statement that sets a transaction up. */
  private static final int MAX_WORDS = 16;

  private SqlWords() {}

  /** Returns the first word, or an empty string if something else comes first. */
  static String first(String sql) {
    int start = 0;
    while (start < sql.length()) {
      char next = sql.charAt(start);
      int after = next == '(' || Character.isWhitespace(next) ? start + 1 : skipComment(sql, start);
      if (after == start) {
        break;
      }
      start = after;
    }
    return sql.substring(start, skipWord(sql, start)).toLowerCase(Locale.ROOT);
  }

  /**
   * Returns the first words of each statement. Quoted text is one word, without its quotes. A
   * comment after the last semicolon is a statement of no words, as it is to pgjdbc.
   */
  static List<List<String>> ofStatements(String sql) {
    char[] text = sql.stripTrailing().toCharArray();
    List<List<String>> statements = new ArrayList<>();
    List<String> words = new ArrayList<>();
    statements.add(words);
    for (int at = 0, end; at < text.length; at = Math.max(end, at + 1)) {
      end = skipComment(sql, at);
      if (end > at) {
        continue;
      }
      end = skipQuoted(text, at);
      int quotes = end > at + 1 ? 1 : 0;
      if (quotes == 0) {
        end = skipWord(sql, at);
      }
      if (end > at && words.size() < MAX_WORDS) {
        words.add(sql.substring(at + quotes, end - quotes).toLowerCase(Locale.ROOT));
      } else if (text[at] == ';' && at + 1 < text.length) {
        words = new ArrayList<>();
        statements.add(words);
      }
    }
    return statements;
  }

  private static int skipWord(String sql, int at) {
    int end = at;
    while (end < sql.length() && Parser.isIdentifierContChar(sql.charAt(end))) {
      end++;
    }
    return end;
  }

  private static int skipQuoted(char[] text, int at) {
    int last =
        switch (text[at]) {
          case '\'' -> Parser.parseSingleQuotes(text, at, true);
          case '"' -> Parser.parseDoubleQuotes(text, at);
          case '$' -> Parser.parseDollarQuotes(text, at);
          default -> at;
        };
    return Math.min(last + 1, text.length);
  }

  /** Returns where the comment that starts here ends, or the same place if none does. */
  private static int skipComment(String sql, int at) {
    int end = at;
    if (sql.startsWith("--", at)) {
      while (end < sql.length() && sql.charAt(end) != '\n' && sql.charAt(end) != '\r') {
        end++;
      }
    } else if (sql.startsWith("/*", at)) {
      int depth = 0;
      do {
        int step = sql.startsWith("/*", end) ? 1 : sql.startsWith("*/", end) ? -1 : 0;
        depth += step;
        end += step == 0 ? 1 : 2;
      } while (depth > 0 && end < sql.length());
    }
    return end;
  }
}
