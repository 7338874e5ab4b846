package dev.txcache.failover.internal.site;

import java.util.Locale;

/**
 * Scans SQL for a command that ends a transaction. It splits statements, strings and comments as
 * the server does, since pgjdbc sends a simple query without splitting it. Only such a command can
 * end a transaction block: the server lets no function, procedure or DO block do so.
 */
final class TransactionCommands {
  // Any other token is a word in lower case, or a single character.
  private static final String END_OF_TEXT = "";
  private static final String STRING = "'";

  private final String sql;
  private final boolean hasStandardStrings;
  private int at;
  private String token = END_OF_TEXT;
  private boolean stringHasEscapes;

  private TransactionCommands(String sql, boolean hasStandardStrings) {
    this.sql = sql;
    this.hasStandardStrings = hasStandardStrings;
  }

  /** The flag is the session's {@code standard_conforming_strings}. */
  static boolean endsTransaction(String sql, boolean hasStandardStrings) {
    return new TransactionCommands(sql, hasStandardStrings).scanStatements();
  }

  private boolean scanStatements() {
    boolean isInBody = false;
    while (true) {
      next();
      if (isInBody && token.equals("end")) {
        isInBody = false;
      } else if (token.equals("create") && scanToAtomicBody()) {
        isInBody = true;
        continue;
      } else if (scanEndCommand()) {
        return true;
      }
      if (!token.equals(";") && sql.indexOf(';', at) < 0) {
        return false;
      }
      while (!isAtEndOfStatement()) {
        next();
      }
    }
  }

  private boolean scanEndCommand() {
    return switch (token) {
      case "commit", "end", "abort" -> true;
      case "rollback" -> {
        if (next().equals("work") || token.equals("transaction")) {
          next();
        }
        yield !token.equals("to");
      }
      // A prepared statement may be named "transaction".
      case "prepare" -> next().equals("transaction") && !next().equals("as") && !token.equals("(");
      default -> false;
    };
  }

  /** Reads on to BEGIN ATOMIC, and returns whether it is there. Such a body's END is no COMMIT. */
  private boolean scanToAtomicBody() {
    if (next().equals("or") && next().equals("replace")) {
      next();
    }
    if (!token.equals("function") && !token.equals("procedure")) {
      return false;
    }
    int depth = 0;
    while (!isAtEndOfStatement()) {
      boolean followsBegin = depth == 0 && token.equals("begin");
      if (next().equals("atomic") && followsBegin) {
        return true;
      }
      depth += token.equals("(") ? 1 : token.equals(")") ? -1 : 0;
    }
    return false;
  }

  private boolean isAtEndOfStatement() {
    return token.equals(";") || token.equals(END_OF_TEXT);
  }

  private String next() {
    int previousEnd = at;
    skipSpace();
    int start = at;
    if (start >= sql.length()) {
      token = END_OF_TEXT;
      return token;
    }
    char first = sql.charAt(at++);
    if (first == '\'') {
      // After a doubled quote or a line break, a string keeps the escape rules of its first part.
      stringHasEscapes =
          token.equals(STRING)
              ? stringHasEscapes
              : !hasStandardStrings || (token.equals("e") && start == previousEnd);
      while (at < sql.length() && sql.charAt(at++) != '\'') {
        at += stringHasEscapes && sql.charAt(at - 1) == '\\' ? 1 : 0;
      }
    } else if (first == '"') {
      skipPast("\"");
    } else if (first == '$') {
      skipDollarQuote(start);
    } else if (isLetterOrDigit(start)) {
      while (isLetterOrDigit(at) || (!isDigit(start) && sql.startsWith("$", at))) {
        at++;
      }
      token = sql.substring(start, at).toLowerCase(Locale.ROOT);
      return token;
    }
    token = String.valueOf(first);
    return token;
  }

  private void skipSpace() {
    for (int comments = 0; at < sql.length(); ) {
      if (sql.startsWith("/*", at)) {
        comments++;
        at += 2;
      } else if (comments > 0 && sql.startsWith("*/", at)) {
        comments--;
        at += 2;
      } else if (comments > 0 || sql.charAt(at) <= ' ') {
        at++;
      } else if (sql.startsWith("--", at)) {
        while (at < sql.length() && sql.charAt(at) != '\n' && sql.charAt(at) != '\r') {
          at++;
        }
      } else {
        return;
      }
    }
  }

  /** A dollar sign before a digit starts a parameter. */
  private void skipDollarQuote(int start) {
    int end = at;
    while (!isDigit(at) && isLetterOrDigit(end)) {
      end++;
    }
    if (sql.startsWith("$", end)) {
      at = end + 1;
      skipPast(sql.substring(start, at));
    }
  }

  private void skipPast(String closing) {
    int found = sql.indexOf(closing, at);
    at = found < 0 ? sql.length() : found + closing.length();
  }

  private boolean isDigit(int index) {
    return index < sql.length() && sql.charAt(index) >= '0' && sql.charAt(index) <= '9';
  }

  /** The server takes every character outside ASCII for a letter. */
  private boolean isLetterOrDigit(int index) {
    char c = index < sql.length() ? sql.charAt(index) : ' ';
    return c > 127 || c == '_' || Character.isLetterOrDigit(c);
  }
}
