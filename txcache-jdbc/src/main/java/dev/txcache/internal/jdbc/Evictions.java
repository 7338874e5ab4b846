package dev.txcache.internal.jdbc;

import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.postgres.Backend;
import java.lang.System.Logger.Level;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * One connection's evictions, held until its transaction commits so that they take one round trip.
 */
final class Evictions {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  private final JdbcSession session;
  private @Nullable TagSet pending;

  Evictions(JdbcSession session) {
    this.session = session;
  }

  void add(long[] changes) {
    if (pending == null) {
      pending = new TagSet();
    }
    pending.addAll(changes);
    if (!session.inTransaction()) {
      afterCommit();
    }
  }

  void discard() {
    pending = null;
  }

  /** Makes them part of the transaction, so that a crash cannot separate them from its writes. */
  void beforeCommit() throws SQLException {
    Backend backend = session.loan().backend();
    if (pending != null
        && backend != null
        && !session.readOnly()
        && backend.isOpen()
        && backend.scope() != 0) {
      long[] changes = pending.toArray();
      pending = null;
      backend.evict(changes);
    }
  }

  /** Sends any that are left, in a transaction of their own. The commit stands if that fails. */
  void afterCommit() {
    if (pending == null) {
      return;
    }
    long[] changes = pending.toArray();
    pending = null;
    try {
      session.physical();
      Backend backend = session.loan().backend();
      if (backend != null && backend.isIdle() && backend.askScope() != 0) {
        backend.evict(changes);
        session.loan().observeCommit();
      }
    } catch (SQLException e) {
      LOG.log(Level.WARNING, "An eviction could not be published: {0}", e.getMessage());
    }
  }
}
