package dev.txcache.internal.postgres;

import java.nio.ByteBuffer;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;

/** Hands evictions to the extension, which publishes them as if a write had made them. */
public final class EvictCall {
  private EvictCall() {}

  /**
   * Adds changes to the connection's transaction. Returns false if the server takes none: it is a
   * standby, or the role lacks the grant.
   */
  public static boolean send(Connection connection, long[] changes) throws SQLException {
    ByteBuffer words = ByteBuffer.allocate(Long.BYTES * changes.length);
    words.asLongBuffer().put(changes);
    try (PreparedStatement statement = connection.prepareStatement("SELECT txcache.evict(?)")) {
      statement.setBytes(1, words.array());
      try (ResultSet row = statement.executeQuery()) {
        return row.next() && row.getBoolean(1);
      }
    }
  }

  /** Commits changes and nothing else, on a connection whose database may lack the extension. */
  public static boolean commit(Connection connection, long[] changes) throws SQLException {
    Backend backend = Backend.of(connection);
    if (backend == null || backend.askScope() == 0) {
      return false;
    }
    if (!backend.commitUnlessWritten()) {
      throw new SQLException("The pool has lent a connection with uncommitted writes.", "25001");
    }
    boolean isTaken = send(connection, changes);
    if (!connection.getAutoCommit()) {
      connection.commit();
    }
    return isTaken;
  }
}
