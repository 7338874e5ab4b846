package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.postgres.Backend;
import java.sql.SQLException;
import java.util.regex.Pattern;

/**
 * Gives a READ COMMITTED transaction one snapshot while the database has no pins, by running it as
 * REPEATABLE READ.
 *
 * <p>To show a commit of its own thread, the server's transaction must then begin again. That is
 * done only while it holds nothing that would be lost: no setting, savepoint, cursor or write.
 */
final class UnpinnedSnapshot {
  /** A function that is not named here may set something for the transaction. */
  private static final Pattern CALLS_FUNCTION =
      Pattern.compile(
          """
          (?ix) \\b (?! (?: all | and | any | as | avg | by | cast | coalesce | count | exists | from | in
            | join | lower | max | min | not | on | or | select | sum | upper | using | values | where ) \\b )
          \\w++ "? \\s*+ \\(
          """);

  /** A server without the extension sends no token after a commit. */
  private static final ThreadLocal<Long> COMMITS_WITHOUT_TOKEN = ThreadLocal.withInitial(() -> 0L);

  private boolean isOpen;
  private boolean canBeginAgain;
  private long commitsAtStart;

  static void onCommitWithoutToken() {
    COMMITS_WITHOUT_TOKEN.set(COMMITS_WITHOUT_TOKEN.get() + 1);
  }

  /** Returns whether the server's transaction has a level that the application did not ask for. */
  boolean isOpen() {
    return isOpen;
  }

  /** Begins the snapshot, unless the transaction has already run SQL without it. */
  void beforeReading(Backend backend, ThreadState thread) throws SQLException {
    long commits = thread.commits() + COMMITS_WITHOUT_TOKEN.get();
    if (canBeginAgain && commits != commitsAtStart && backend.isOpen()) {
      canBeginAgain = backend.commitUnlessWritten();
    }
    if (backend.isIdle()) {
      backend.setIsolationOfTransaction("REPEATABLE READ");
      isOpen = true;
      canBeginAgain = true;
      commitsAtStart = commits;
    }
  }

  void onQuery(String sql) {
    canBeginAgain = canBeginAgain && !CALLS_FUNCTION.matcher(sql).find();
  }

  /** Call when the server's transaction may have gained state of its own. */
  void keepTransaction() {
    canBeginAgain = false;
  }

  /** Call when the server's transaction has ended. */
  void forget() {
    isOpen = false;
    canBeginAgain = false;
  }
}
