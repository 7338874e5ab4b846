package dev.txcache;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.session.KnownPools;
import dev.txcache.internal.session.Pool;
import dev.txcache.internal.wrapper.LazyConnection;
import java.io.PrintWriter;
import java.sql.Connection;
import java.sql.SQLException;
import java.sql.SQLFeatureNotSupportedException;
import java.util.List;
import java.util.logging.Logger;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/**
 * Puts a cache in front of a pool. Thread-safe.
 *
 * <p>Its connections borrow from the pool only when they run SQL, so a transaction of hits alone
 * borrows nothing. Send all of the application's SQL through it, writes included: that is how a
 * process sees its own commits at once.
 */
public final class TxCacheDataSource implements DataSource, AutoCloseable {
  private final DataSource target;
  private final Pool pool;
  private final TxCache cache;

  public TxCacheDataSource(DataSource target) {
    this(target, TxCacheOptions.defaults());
  }

  /** Connects to nothing until it is used. */
  public TxCacheDataSource(DataSource target, TxCacheOptions options) {
    this.target = target;
    this.pool = options.newPool(target, KnownPools.feedConnector(target));
    this.cache = new TxCache(pool.engine());
  }

  public TxCache cache() {
    return cache;
  }

  @Override
  public Connection getConnection() throws SQLException {
    return Pool.isBorrowing() ? target.getConnection() : LazyConnection.of(pool.open());
  }

  @Override
  public Connection getConnection(String user, String password) throws SQLException {
    return Pool.isBorrowing()
        ? target.getConnection(user, password)
        : LazyConnection.of(pool.open(user, password));
  }

  /** Stops the feed and empties the cache. The pool stays open, and calls still work, uncached. */
  @Override
  public void close() {
    pool.engine().close();
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    for (Object own : List.of(this, pool.engine(), pool, target)) {
      if (type.isInstance(own)) {
        return type.cast(own);
      }
    }
    return target.unwrap(type);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this)
        || type == Engine.class
        || type == Pool.class
        || type.isInstance(target)
        || target.isWrapperFor(type);
  }

  @Override
  public @Nullable PrintWriter getLogWriter() throws SQLException {
    return target.getLogWriter();
  }

  @Override
  public void setLogWriter(@Nullable PrintWriter writer) throws SQLException {
    target.setLogWriter(writer);
  }

  @Override
  public int getLoginTimeout() throws SQLException {
    return target.getLoginTimeout();
  }

  @Override
  public void setLoginTimeout(int seconds) throws SQLException {
    target.setLoginTimeout(seconds);
  }

  @Override
  public Logger getParentLogger() throws SQLFeatureNotSupportedException {
    return target.getParentLogger();
  }
}
