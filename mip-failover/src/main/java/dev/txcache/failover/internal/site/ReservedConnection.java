package dev.txcache.failover.internal.site;

import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Lends the sweeper a connection that the application cannot take. The application's pool may be
 * full of sessions that wait for an abandoned instance's locks, which only the sweeper can release.
 *
 * <p>It opens an extra connection beside a HikariCP pool. From any other source it borrows one, and
 * keeps it. It is for one thread, and one borrower at a time.
 */
public final class ReservedConnection implements Site.ConnectionSource, AutoCloseable {
  private static final boolean HAS_HIKARI =
      ReservedConnection.class.getResource("/com/zaxxer/hikari/HikariDataSource.class") != null;

  private final DataSource source;
  private @Nullable HikariPoolCopy pool;
  private @Nullable Connection borrowed;

  public ReservedConnection(DataSource source) {
    this.source = source;
  }

  @Override
  public Connection connect() throws SQLException {
    if (borrowed != null && borrowed.isClosed()) {
      close();
    }
    if (HAS_HIKARI && pool == null && borrowed == null) {
      pool = HikariPoolCopy.of(source);
    }
    if (pool != null) {
      try {
        return pool.connect();
      } catch (SQLException e) {
        // The next call copies the settings again, in case the password has changed.
        close();
        throw e;
      }
    }
    Connection connection = borrowed == null ? source.getConnection() : borrowed;
    borrowed = connection;
    return Proxies.of(
        Connection.class,
        (proxy, method, arguments) ->
            method.getName().equals("close")
                ? null
                : Proxies.forward(connection, method, arguments));
  }

  /** Releases the connection. The next {@link #connect} gets a new one. */
  @Override
  public void close() {
    try {
      if (pool != null) {
        pool.close();
      }
      if (borrowed != null) {
        borrowed.close();
      }
    } catch (SQLException e) {
      // The connection is broken, so there is nothing to give back.
    }
    pool = null;
    borrowed = null;
  }
}
