package dev.txcache.extension;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Splits a script for psql into its statements, well enough for PostgreSQL's regression suite. */
final class PsqlScript {
  /** A statement, with the rows that follow it if it is a COPY FROM STDIN. */
  record Command(String sql, String rows) {
    boolean matches(Pattern pattern) {
      return pattern.matcher(sql).lookingAt();
    }
  }

  static final Pattern COPY_IN = Pattern.compile("(?is)copy\\b.*\\bfrom\\s+stdin\\b");

  private static final Pattern TOKEN =
      Pattern.compile(
          """
          (?<comment> --[^\\n]*+ | /\\*.*?\\*/ )
          | (?<meta> \\\\[^\\n]*+ )
          | [eE]'(?:[^'\\\\]++|\\\\.|'')*+' | '[^']*+' | "[^"]*+"
          | (?<dollar> \\$(?:[a-zA-Z_]\\w*+)?\\$ ) .*? \\k<dollar>
          | \\w[\\w$]*+ | .
          """,
          Pattern.COMMENTS | Pattern.DOTALL);
  private static final Pattern DATA_FILE =
      Pattern.compile("\\\\set filename :abs_srcdir '/(data/[\\w.]+)'");
  private static final Pattern END_OF_ROWS = Pattern.compile("(?m)^\\\\\\.$");

  private PsqlScript() {}

  /** The folder is the one that holds the suite's {@code data}. Other variables stay unset. */
  static List<Command> split(String script, Path folder) {
    List<Command> commands = new ArrayList<>();
    StringBuilder sql = new StringBuilder();
    String file = ":'filename'";
    int depth = 0;
    boolean inBody = false;
    Matcher token = TOKEN.matcher(script);
    for (int at = 0; token.find(at); ) {
      at = token.end();
      String word = token.group().toLowerCase(Locale.ROOT);
      if (token.group("meta") != null) {
        Matcher data = DATA_FILE.matcher(token.group());
        if (word.startsWith("\\set filename")) {
          file = data.matches() ? "'" + folder.resolve(data.group(1)) + "'" : ":'filename'";
        }
      } else if (token.group("comment") != null) {
        sql.append(' ');
      } else {
        sql.append(token.group());
      }

      inBody |= word.equals("atomic");
      if (word.equals("(") || (inBody && (word.equals("atomic") || word.equals("case")))) {
        depth++;
      } else if (word.equals(")") || (inBody && word.equals("end"))) {
        depth--;
      } else if ((word.equals(";") && depth <= 0) || word.startsWith("\\g")) {
        String text = sql.toString().strip().replace(":'filename'", file);
        String rows = "";
        Matcher end = END_OF_ROWS.matcher(script);
        if (COPY_IN.matcher(text).lookingAt() && end.find(at)) {
          rows = script.substring(script.indexOf('\n', at) + 1, end.start());
          at = end.end();
        }
        commands.add(new Command(text, rows));
        sql.setLength(0);
        depth = 0;
        inBody = false;
      }
    }
    return commands;
  }
}
