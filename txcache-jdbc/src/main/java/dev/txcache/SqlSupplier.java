package dev.txcache;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Code that may run SQL. */
@FunctionalInterface
public interface SqlSupplier<R extends @Nullable Object> {
  R get() throws SQLException;
}
