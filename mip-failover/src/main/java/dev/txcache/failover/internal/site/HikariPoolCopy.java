package dev.txcache.failover.internal.site;

import com.zaxxer.hikari.HikariConfig;
import com.zaxxer.hikari.HikariDataSource;
import java.sql.Connection;
import java.sql.SQLException;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** A one-connection copy of an application's pool. Load this class only if HikariCP is present. */
final class HikariPoolCopy {
  private final HikariDataSource pool;

  private HikariPoolCopy(HikariDataSource pool) {
    this.pool = pool;
  }

  /** Returns null if the source has no settings that can be copied. */
  static @Nullable HikariPoolCopy of(DataSource source) throws SQLException {
    HikariDataSource original = unwrapped(source);
    // A subclass may get its credentials in a way that a copy would lack.
    if (original == null || userClass(original) != HikariDataSource.class) {
      return null;
    }
    HikariConfig config = new HikariConfig();
    original.copyStateTo(config);
    config.setPoolName("txcache-sweeper");
    config.setMaximumPoolSize(1);
    config.setMinimumIdle(1);
    config.setIdleTimeout(0);
    config.setInitializationFailTimeout(1);
    config.setRegisterMbeans(false);
    config.setHealthCheckRegistry(null);
    if (config.getMetricRegistry() == null) {
      config.setMetricsTrackerFactory(null);
    } else {
      config.setMetricRegistry(null);
    }
    try {
      return new HikariPoolCopy(new HikariDataSource(config));
    } catch (RuntimeException e) {
      throw new SQLException(e.getMessage(), SqlStates.of(e), e);
    }
  }

  /** Returns the pool's class, ignoring a subclass that Spring has generated to forward calls. */
  private static Class<?> userClass(HikariDataSource pool) {
    Class<?> type = pool.getClass();
    return type.getName().contains("$$SpringCGLIB$$") ? type.getSuperclass() : type;
  }

  private static @Nullable HikariDataSource unwrapped(DataSource source) {
    try {
      return source.unwrap(HikariDataSource.class);
    } catch (SQLException | RuntimeException e) {
      return null;
    }
  }

  Connection connect() throws SQLException {
    return pool.getConnection();
  }

  void close() {
    pool.close();
  }
}
