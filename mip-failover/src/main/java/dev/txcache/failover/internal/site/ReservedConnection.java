package dev.txcache.failover.internal.site;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * A connection that the application cannot take. Its pool may be full of sessions that wait for an
 * abandoned instance, and then only the sweeper can free them.
 *
 * <p>Beside a HikariCP pool it opens one of its own. From any other source it borrows a connection,
 * and keeps it. For one thread, and one borrower at a time.
 */
public final class ReservedConnection implements Site.ConnectionSource, AutoCloseable {
  private static final boolean HAS_HIKARI =
      ReservedConnection.class.getResource("/com/zaxxer/hikari/HikariDataSource.class") != null;

  private final DataSource source;
  private @Nullable HikariPoolCopy pool;
  private @Nullable Connection kept;

  public ReservedConnection(DataSource source) {
    this.source = source;
  }

  @Override
  public Connection connect() throws SQLException {
    if (kept != null && kept.isClosed()) {
      close();
    }
    if (HAS_HIKARI && pool == null && kept == null) {
      pool = HikariPoolCopy.beside(source);
    }
    if (pool != null) {
      try {
        return pool.connect();
      } catch (SQLException e) {
        // The next one copies the settings anew, in case the password has changed.
        close();
        throw e;
      }
    }
    Connection connection = kept == null ? source.getConnection() : kept;
    kept = connection;
    return Proxies.of(
        Connection.class,
        (proxy, method, arguments) ->
            method.getName().equals("close")
                ? null
                : Proxies.forward(connection, method, arguments));
  }

  /** Lets go of the connection, until one is asked for again. */
  @Override
  public void close() {
    try {
      if (pool != null) {
        pool.close();
      }
      if (kept != null) {
        kept.close();
      }
    } catch (SQLException e) {
      // It is broken, and so of no use to anyone.
    }
    pool = null;
    kept = null;
  }
}
