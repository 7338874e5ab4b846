package dev.txcache.spring.internal.source;

import dev.txcache.TxCacheDataSource;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.session.Pool;
import java.sql.SQLException;

/** One wrapped data source, under the name of its bean. */
public record WrappedDataSource(String name, TxCacheDataSource dataSource, Pool pool) {
  public Engine engine() {
    return pool.engine();
  }

  static WrappedDataSource of(String name, TxCacheDataSource dataSource) {
    try {
      return new WrappedDataSource(name, dataSource, dataSource.unwrap(Pool.class));
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
