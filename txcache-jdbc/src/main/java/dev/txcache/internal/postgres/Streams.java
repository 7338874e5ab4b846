package dev.txcache.internal.postgres;

import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.PGStream;
import org.postgresql.core.QueryExecutorBase;

/** Reaches a connection's stream, which alone knows its {@code maxResultBuffer}. */
final class Streams {
  private static final VarHandle STREAM;

  static {
    try {
      STREAM =
          MethodHandles.privateLookupIn(QueryExecutorBase.class, MethodHandles.lookup())
              .findVarHandle(QueryExecutorBase.class, "pgStream", PGStream.class);
    } catch (ReflectiveOperationException e) {
      throw new LinkageError("TxCache does not work with this version of pgjdbc; use 42.7", e);
    }
  }

  private Streams() {}

  static PGStream of(BaseConnection connection) {
    return (PGStream) STREAM.get((QueryExecutorBase) connection.getQueryExecutor());
  }
}
