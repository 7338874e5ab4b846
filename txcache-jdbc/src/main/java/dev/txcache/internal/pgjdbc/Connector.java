package dev.txcache.internal.pgjdbc;

import java.sql.Connection;
import java.sql.SQLException;

/** Opens or borrows a connection. */
@FunctionalInterface
public interface Connector {
  Connection connect() throws SQLException;
}
