package dev.txcache.internal.session;

import java.sql.SQLException;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What can be told of SQL from the first words of its statements.
 *
 * <p>This only decides whether and how a pin is entered. What a statement reads or writes is the
 * server's to say, so anything unclear is {@link Kind#OTHER}.
 */
public record SqlSummary(Kind kind, Set<Effect> effects) {
  /** Of several statements, the kind that is last here decides. */
  public enum Kind {
    /** Reads no rows, and may have to come before the transaction's first query. */
    SESSION,
    /** One query, which can share a round trip with the call that enters its pin. */
    QUERY,
    OTHER,
    /** Makes the transaction one that no pin may be put on. */
    UNPINNABLE
  }

  public enum Effect {
    BEGINS_TRANSACTION,
    ENDS_TRANSACTION,
    /** Ends it by COMMIT or END. */
    COMMITS,
    SETS_SAVEPOINT,
    SETS_ISOLATION,
    SETS_DEFAULT_ISOLATION,
    RESETS_ALL,
    /** SET or RESET, of anything but the transaction's own modes. */
    CHANGES_SETTING,
    CHANGES_ROLE,
    /** Takes a lock, or releases or returns to a savepoint. */
    HOLDS_STATE,
    COMMITS_PREPARED
  }

  static final SqlSummary UNKNOWN = new SqlSummary(Kind.OTHER, Set.of());

  private static final SqlSummary QUERY = new SqlSummary(Kind.QUERY, Set.of());
  private static final String DEFAULT_ISOLATION = "default_transaction_isolation";
  private static final Set<String> TRUE = Set.of("on", "true", "yes", "1");

  private static final Pattern SETS_CUSTOM_SETTING =
      Pattern.compile(
          """
          (?ix) \\s* (?: set \\s+ (?:local\\s+|session\\s+)? "? (\\w+\\.[\\w.]+) "? (?:\\s*=|\\s+to\\s) [^;]*
            | select \\s+ set_config \\s* \\( \\s* '(\\w+\\.[\\w.]+)' \\s*,\\s* (?:\\?|'[^'\\\\]*') \\s*,\\s* (?:true|false|\\?) \\s* \\)
          ) [\\s;]*
          """);

  private static final Pattern CALLS_UNLISTED_FUNCTION =
      Pattern.compile(
          """
          (?ix) \\b (?! (?: all | and | any | as | avg | by | cast | coalesce | count | exists | from | in
            | join | lower | max | min | not | on | or | select | sum | upper | using | values | where ) \\b )
          \\w++ "? \\s*+ \\(
          """);

  private static final Pattern LOCKING_CLAUSE =
      Pattern.compile("(?i)\\bfor\\s+(?:update|share|no\\s+key|key\\s+share)\\b");

  private static final Pattern MAY_WRITE_OR_LOCK =
      Pattern.compile("(?i)\\b(?:insert|update|delete|merge|into|share)\\b");

  private static final Pattern WRITES_ROWS =
      Pattern.compile("(?is)\\s*(?:/\\*.*?\\*/\\s*)?(?:insert|update|delete|merge)\\b");

  /** Returns whether it is one statement that writes rows, and plainly sets nothing. */
  public static boolean onlyWritesRows(String sql) {
    int semicolon = sql.indexOf(';');
    return (semicolon < 0 || semicolon == sql.length() - 1)
        && !sql.contains("set_config")
        && WRITES_ROWS.matcher(sql).lookingAt();
  }

  /** Judges by its text, which cannot see into views, whether a query only reads. */
  public static boolean looksPlain(String query) {
    return !mayCallStatefulFunction(query) && !MAY_WRITE_OR_LOCK.matcher(query).find();
  }

  static boolean mayLockRows(String sql) {
    return LOCKING_CLAUSE.matcher(sql).find();
  }

  /** Returns whether a query calls a function that might set something for its transaction. */
  public static boolean mayCallStatefulFunction(String sql) {
    return CALLS_UNLISTED_FUNCTION.matcher(sql).find();
  }

  /** Returns the custom setting that the SQL sets, if it does nothing else. */
  static @Nullable String customSettingSetBy(String sql) {
    Matcher matcher = SETS_CUSTOM_SETTING.matcher(sql);
    return matcher.matches() ? matcher.group(matcher.group(1) == null ? 2 : 1) : null;
  }

  boolean readsRows() {
    return kind == Kind.QUERY || kind == Kind.OTHER;
  }

  public boolean has(Effect effect) {
    return effects.contains(effect);
  }

  public static SqlSummary of(String sql) {
    if (sql.isEmpty()) {
      return UNKNOWN;
    }
    int semicolon = sql.indexOf(';');
    if ((semicolon < 0 || semicolon == sql.length() - 1) && !sql.contains(DEFAULT_ISOLATION)) {
      // Nearly all statements are known by their first word.
      SqlSummary known =
          switch (SqlWords.first(sql)) {
            case "select", "with", "values", "table" -> QUERY;
            case "insert", "update", "delete" -> UNKNOWN;
            default -> null;
          };
      if (known != null) {
        return known;
      }
    }
    List<List<String>> statements;
    try {
      statements = SqlWords.ofStatements(sql);
    } catch (SQLException e) {
      return UNKNOWN;
    }
    Set<Effect> effects = EnumSet.noneOf(Effect.class);
    Kind kind = statements.stream().allMatch(List::isEmpty) ? Kind.OTHER : Kind.SESSION;
    for (List<String> words : statements) {
      Kind own = words.isEmpty() ? Kind.SESSION : classify(words, effects);
      kind = own.compareTo(kind) > 0 ? own : kind;
    }
    if (kind != Kind.SESSION && effects.contains(Effect.SETS_ISOLATION)) {
      // A pin would have to go in after the level is set, and before the rows are read.
      kind = Kind.UNPINNABLE;
    } else if (kind == Kind.QUERY && statements.size() > 1) {
      kind = Kind.OTHER;
    }
    return new SqlSummary(kind, effects);
  }

  /** Returns one statement's kind, and adds its effects. */
  private static Kind classify(List<String> words, Set<Effect> effects) {
    switch (words.get(0)) {
      case "select", "with", "values", "table" -> {
        if (words.contains("set_config") && words.contains(DEFAULT_ISOLATION)) {
          effects.add(Effect.SETS_DEFAULT_ISOLATION);
        }
        return Kind.QUERY;
      }
      case "begin", "start" -> {
        effects.add(Effect.BEGINS_TRANSACTION);
        return classifyModes(words, effects);
      }
      case "set", "reset" -> {
        return classifySetting(words, effects);
      }
      case "commit", "end", "abort", "rollback" -> {
        if (!words.contains("to") && !words.contains("prepared")) {
          effects.add(Effect.ENDS_TRANSACTION);
          if (words.get(0).equals("commit") || words.get(0).equals("end")) {
            effects.add(Effect.COMMITS);
          }
        } else {
          effects.add(words.contains("to") ? Effect.HOLDS_STATE : Effect.COMMITS_PREPARED);
        }
      }
      case "savepoint" -> effects.add(Effect.SETS_SAVEPOINT);
      case "lock", "release" -> effects.add(Effect.HOLDS_STATE);
      case "show" -> {}
      default -> {
        if (words.equals(List.of("discard", "all"))) {
          effects.add(Effect.RESETS_ALL);
        }
        return Kind.OTHER;
      }
    }
    return Kind.SESSION;
  }

  private static Kind classifySetting(List<String> words, Set<Effect> effects) {
    String name =
        words.stream()
            .skip(1)
            .filter(word -> !word.equals("local") && !word.equals("session"))
            .findFirst()
            .orElse("");
    switch (name) {
      case "transaction" -> {
        return classifyModes(words, effects);
      }
      case "transaction_read_only" -> {
        return TRUE.contains(words.get(words.size() - 1)) ? Kind.SESSION : Kind.UNPINNABLE;
      }
      case "transaction_isolation" -> effects.add(Effect.SETS_ISOLATION);
      case "all" -> effects.addAll(List.of(Effect.RESETS_ALL, Effect.CHANGES_SETTING));
      default -> {
        effects.add(Effect.CHANGES_SETTING);
        if (name.equals("role") || name.endsWith("authorization")) {
          effects.add(Effect.CHANGES_ROLE);
        }
        if (name.equals(DEFAULT_ISOLATION)
            || (name.equals("characteristics") && words.contains("isolation"))) {
          effects.add(Effect.SETS_DEFAULT_ISOLATION);
        }
      }
    }
    return Kind.SESSION;
  }

  private static Kind classifyModes(List<String> words, Set<Effect> effects) {
    if (words.contains("isolation")) {
      effects.add(Effect.SETS_ISOLATION);
    }
    return words.contains("snapshot") || words.contains("write") ? Kind.UNPINNABLE : Kind.SESSION;
  }
}
