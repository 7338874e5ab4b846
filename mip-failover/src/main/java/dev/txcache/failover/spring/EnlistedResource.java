package dev.txcache.failover.spring;

import java.sql.Connection;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** An object with its own transaction state on a site's connection, such as an entity manager. */
interface EnlistedResource {
  /** Makes a resource for each instance. */
  interface Factory {
    /** Binds a new resource to the thread. Returns null if the factory uses another data source. */
    @Nullable EnlistedResource bind(DataSource source, Connection connection, boolean isHandler);
  }

  boolean isRollbackOnly();

  /** Sends its pending writes to the database. */
  void flush();

  void unbind();

  void onEnd(boolean committed);
}
