package dev.txcache.internal.jdbc;

import java.sql.SQLException;
import java.sql.Wrapper;

/** {@link Wrapper} for the objects of a connection. */
final class Wrappers {
  private Wrappers() {}

  /** What the caller does with pgjdbc's own object is out of sight, so it is taken for SQL. */
  static <T> T unwrap(Object wrapper, Wrapper delegate, Class<T> type, LazyConnection connection)
      throws SQLException {
    if (type.isInstance(wrapper)) {
      return type.cast(wrapper);
    }
    T unwrapped = delegate.unwrap(type);
    connection.session().loan().expose();
    connection.runner().runUnfollowed("unwraps its connection", () -> null);
    return unwrapped;
  }
}
