package dev.txcache;

import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** A function that may run SQL. For several arguments, take a record. */
@FunctionalInterface
public interface SqlFunction<A extends @Nullable Object, R extends @Nullable Object> {
  R apply(A argument) throws SQLException;
}
