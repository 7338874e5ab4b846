package dev.txcache.failover.spring;

import java.sql.Connection;
import javax.sql.DataSource;
import org.jspecify.annotations.Nullable;

/** Something with a transaction of its own over a site's connection, such as an entity manager. */
interface EnlistedResource {
  /** Makes a resource for each instance. */
  interface Factory {
    /** Returns null if it has nothing to do with this data source. */
    @Nullable EnlistedResource bind(DataSource source, Connection connection);
  }

  boolean isRollbackOnly();

  /** Sends what it has held back. */
  void flush();

  void unbind();

  void end(boolean committed);
}
