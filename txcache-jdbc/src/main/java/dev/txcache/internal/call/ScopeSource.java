package dev.txcache.internal.call;

import java.sql.SQLException;

/** Knows the scope of a connection that has yet to be borrowed. */
@FunctionalInterface
public interface ScopeSource {
  /** Returns the scope, or zero if there is no telling. */
  long scope() throws SQLException;
}
