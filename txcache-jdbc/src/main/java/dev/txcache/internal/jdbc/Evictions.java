package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.EvictCall;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/**
 * One connection's evictions, held until its transaction commits so that they take one round trip.
 */
final class Evictions {
  private final JdbcSession session;
  private @Nullable TagSet pending;

  /** They are part of the server's transaction. */
  private boolean areSent;

  private long commitsBefore;

  Evictions(JdbcSession session) {
    this.session = session;
  }

  void add(long[] changes) {
    if (pending == null) {
      pending = new TagSet();
      commitsBefore = ThreadState.current().commits();
    }
    pending.addAll(changes);
    areSent = false;
    if (!session.inTransaction()) {
      afterCommit();
    }
  }

  /** Drops them at a rollback, unless their writes may have been committed before it. */
  void discard() {
    if (pending != null && ThreadState.current().commits() != commitsBefore) {
      areSent = false;
      afterCommit();
    }
    pending = null;
  }

  /** Makes them part of the transaction, so that a crash cannot separate them from its writes. */
  void beforeCommit() throws SQLException {
    Backend backend = session.loan().backend();
    if (pending != null
        && backend != null
        && !session.readOnly()
        && backend.isOpen()
        && backend.scope() != 0
        && !session.engine().feed().isRefused()) {
      areSent = EvictCall.send(requireNonNull(session.loan().physical()), pending.toArray());
    }
  }

  /** Makes them hold in this process, and hands the engine those that are still to be sent. */
  void afterCommit() {
    if (pending == null) {
      return;
    }
    long[] changes = pending.toArray();
    pending = null;
    if (areSent) {
      Feed feed = session.engine().feed();
      feed.evictions().onCommitted(changes, feed.now());
    } else {
      session.engine().evict(changes, true);
    }
  }
}
