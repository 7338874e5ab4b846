package dev.txcache.internal.jdbc;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Something done on a borrowed connection. */
@FunctionalInterface
interface SqlAction<T> {
  @Nullable T run() throws SQLException;
}
