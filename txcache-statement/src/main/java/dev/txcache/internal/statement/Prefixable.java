package dev.txcache.internal.statement;

import java.sql.SQLException;

/** An application's statement that is about to run, and can take a {@link Prefix} along. */
public interface Prefixable {
  /** Runs both, and returns what the prefix has answered. */
  <T> T executeAfter(Prefix prefix, PrefixedStatement.RowReader<T> reader) throws SQLException;
}
