package dev.txcache.internal.jdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** What a caller can set on a connection without making it borrow. */
record ConnectionSettings(boolean autoCommit, boolean readOnly, int isolation) {
  static ConnectionSettings of(Connection connection) throws SQLException {
    return new ConnectionSettings(
        connection.getAutoCommit(), connection.isReadOnly(), connection.getTransactionIsolation());
  }
}
