package dev.txcache.internal.postgres;

import java.sql.Connection;
import java.sql.SQLException;

/** Opens connections for the feed. */
@FunctionalInterface
public interface FeedConnector {
  Connection connect() throws SQLException;
}
