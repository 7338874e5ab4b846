package dev.txcache.internal.wrapper;

import java.sql.CallableStatement;
import java.sql.SQLException;

/** A callable statement, each of whose executions goes through its session. */
public class TrackedCallableStatement extends ForwardingCallableStatement {
  TrackedCallableStatement(LazyConnection connection, CallableStatement delegate, String sql) {
    super(connection, delegate, sql);
    // Its outputs are read from the delegate, so that must be what runs.
    open.onUnknownSetting();
  }

  @Override
  public void registerOutParameter(int index, int type) throws SQLException {
    super.registerOutParameter(index, type);
    open.onOutParameter(index);
  }
}
