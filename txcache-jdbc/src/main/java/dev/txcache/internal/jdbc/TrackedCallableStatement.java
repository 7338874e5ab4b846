package dev.txcache.internal.jdbc;

import java.sql.CallableStatement;

/** A callable statement. Its parameters have positions that leave no room for a {@link Twin}. */
public class TrackedCallableStatement extends ForwardingCallableStatement {
  TrackedCallableStatement(LazyConnection connection, CallableStatement delegate, String sql) {
    super(connection, delegate, sql);
  }
}
