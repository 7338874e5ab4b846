package dev.txcache.internal.session;

import java.sql.Connection;
import java.sql.SQLException;
import org.postgresql.PGConnection;

/**
 * What a caller can learn of a connection, and set on it, without making it borrow.
 *
 * @param isPgjdbc whether it can be cast to pgjdbc's interfaces
 */
record ConnectionSettings(boolean autoCommit, boolean readOnly, int isolation, boolean isPgjdbc) {
  /** Stands for a level that the server must be asked for. */
  static final int UNKNOWN_ISOLATION = Connection.TRANSACTION_NONE;

  ConnectionSettings withUnknownIsolation() {
    return new ConnectionSettings(autoCommit, readOnly, UNKNOWN_ISOLATION, isPgjdbc);
  }

  static ConnectionSettings of(Connection connection, int isolation) throws SQLException {
    return new ConnectionSettings(
        connection.getAutoCommit(),
        connection.isReadOnly(),
        isolation,
        connection instanceof PGConnection);
  }
}
