package dev.txcache.failover.internal.site;

import java.sql.SQLException;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** The SQLSTATEs that the protocol acts on. */
public final class SqlStates {
  static final String DECIDED = "MP001";
  private static final String OVERTAKEN = "MP002";
  public static final String CONFLICT = "MP004";
  public static final String STOPPED = "MP005";
  public static final String CANCELED = "57014";
  private static final String SESSION_ENDED = "57P01";
  static final String NOT_READY = "55000";

  private static final int MAX_CAUSES = 32;

  private SqlStates() {}

  /** Returns the SQLSTATE of the innermost cause that has one, or else the empty string. */
  public static String of(Throwable error) {
    String state = "";
    Throwable cause = error;
    for (int depth = 0; cause != null && depth < MAX_CAUSES; depth++) {
      if (cause instanceof SQLException sql && sql.getSQLState() != null) {
        state = sql.getSQLState();
      }
      cause = cause.getCause();
    }
    return state;
  }

  /** Returns whether a site has rejected or stopped an instance in favour of another. */
  public static boolean isRefusal(String state) {
    return Stream.of(DECIDED, OVERTAKEN, CONFLICT).anyMatch(state::equals) || isStopped(state);
  }

  public static boolean isStopped(String state) {
    return state.equals(STOPPED) || state.equals(SESSION_ENDED);
  }

  /** Returns whether it is a serialization failure, a deadlock or a lock time-out. */
  public static boolean isContention(String state) {
    return state.equals("40001") || state.equals("40P01") || state.equals("55P03");
  }

  /**
   * Returns whether a vote has failed for certain: by a refusal, a constraint or an earlier error.
   */
  static boolean provesNoVote(@Nullable String state) {
    return state != null
        && (state.startsWith("MP") || state.startsWith("23") || state.equals("25P02"));
  }

  /** Returns whether another session has finished a prepared transaction, or is doing so. */
  static boolean isFinishedElsewhere(String state) {
    return state.equals("42704") || state.equals(NOT_READY);
  }
}
