package dev.txcache.internal.call;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Where a call's SQL would go: a connection that its thread holds, or else the pool. */
public interface Connections {
  /** Returns the scope in which the next statement would run, or zero if there is no telling. */
  long scope() throws SQLException;

  /** Returns why that was zero, with the fix, if it is known. */
  default @Nullable String whyNoScope() {
    return null;
  }

  /** Returns the scope if that takes no connection, and else zero. */
  default long knownScope() {
    return 0;
  }

  /** Returns whether the caller's own code may yet change that scope, on borrowing. */
  default boolean scopeMayChange() {
    return false;
  }

  /**
   * Returns the database, role, search path and time zone of a thread that has this session or
   * none. Null says that there is no telling.
   *
   * @param route names the pool to which a router would send the thread, if that is known. It then
   *     stands for the database
   */
  default @Nullable String login(@Nullable Session session, @Nullable String route)
      throws SQLException {
    return null;
  }

  /**
   * Commits evictions on a connection of the pool's. Returns false if there is none to take them.
   */
  default boolean publish(long[] changes) throws SQLException {
    return false;
  }
}
