package dev.txcache.internal.session;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Something done on a borrowed connection. */
@FunctionalInterface
public interface SqlAction<T> {
  @Nullable T run() throws SQLException;
}
