package dev.txcache.spring.internal.source;

import dev.txcache.TxCacheDataSource;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.session.Pool;
import java.sql.SQLException;

/** One wrapped data source, under the name of its bean. */
public record Source(String name, TxCacheDataSource dataSource, Pool pool) {
  public Engine engine() {
    return pool.engine();
  }

  static Source of(String name, TxCacheDataSource dataSource) {
    try {
      return new Source(name, dataSource, dataSource.unwrap(Pool.class));
    } catch (SQLException e) {
      throw new IllegalStateException(e);
    }
  }
}
