package dev.txcache.internal.jdbc;

import java.sql.CallableStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.util.BitSet;

/** A callable statement. Its parameters have positions that leave no room for a {@link Twin}. */
public class TrackedCallableStatement extends ForwardingCallableStatement {
  private final BitSet outputs = new BitSet();

  TrackedCallableStatement(LazyConnection connection, CallableStatement delegate, String sql) {
    super(connection, delegate, sql);
  }

  @Override
  public void registerOutParameter(int index, int type) throws SQLException {
    super.registerOutParameter(index, type);
    outputs.set(index);
  }

  /** pgjdbc converts the outputs as it runs the statement, which for a cursor means fetching it. */
  @Override
  boolean mayHaveLookedUpTypes() throws SQLException {
    for (int index : outputs.stream().toArray()) {
      if (delegate().getObject(index) instanceof ResultSet) {
        return false;
      }
    }
    return !outputs.isEmpty();
  }
}
