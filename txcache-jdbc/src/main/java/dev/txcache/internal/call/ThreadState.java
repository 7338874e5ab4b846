package dev.txcache.internal.call;

import dev.txcache.internal.feed.Token;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** One thread's open connections, running frames and stated freshness, across all engines. */
public final class ThreadState {
  public static final long UNSTATED = -1;

  private static final ThreadLocal<ThreadState> CURRENT = ThreadLocal.withInitial(ThreadState::new);

  /** Oldest first. */
  private final List<Session> sessions = new ArrayList<>(2);

  @Nullable Frame frame;
  long stalenessNanos = UNSTATED;
  @Nullable Token token;

  private ThreadState() {}

  public static ThreadState current() {
    return CURRENT.get();
  }

  public void bind(Session session) {
    sessions.removeIf(other -> other == session || !other.isBoundTo(this));
    sessions.add(session);
  }

  public void unbind(Session session) {
    sessions.remove(session);
  }

  /** Runs code whose new transactions have the given freshness, unless an outer scope decides. */
  public <E extends Throwable> @Nullable Object withFreshness(
      long statedNanos, @Nullable Token floor, Body<E> body) throws E {
    long outerNanos = stalenessNanos;
    Token outerToken = token;
    // A transaction under way keeps its mode, so then this one is for those that begin inside.
    if (statedNanos != UNSTATED && (beginTransactions() || outerNanos == UNSTATED)) {
      stalenessNanos = statedNanos;
    }
    token = floor == null ? outerToken : floor.and(outerToken);
    try {
      return body.run();
    } finally {
      stalenessNanos = outerNanos;
      token = outerToken;
    }
  }

  /** Returns the transaction of the running frame, if that is the engine's. */
  public @Nullable ReadTransaction enclosing(Engine engine) {
    return frame != null && frame.transaction.engine == engine ? frame.transaction : null;
  }

  /** Records a read for the running frame, if any. */
  public void read(ReadTransaction transaction, long scope, long[] tags) {
    transaction.read(tags);
    if (frame != null) {
      frame.add(transaction, scope, tags);
    }
  }

  /** Keeps the running frames from being stored. The reason completes "because it ...". */
  public void spoil(String reason) {
    if (frame != null) {
      frame.spoil(reason);
    }
  }

  /**
   * Prepares for SQL that is no part of the running frames' transactions, and may write. A call
   * that is its own transaction can then neither run again nor stay in the past.
   */
  public void leaveSnapshot(String reason) throws SQLException {
    for (Frame open = frame; open != null; open = open.parent) {
      open.spoil(reason);
      if (open.transaction.isOwn()) {
        open.transaction.checkAlive();
        open.transaction.doWithoutPins(reason);
      }
    }
  }

  /** Returns the session that a call would use: the newest in a transaction, or else borrowed. */
  @Nullable Session sessionFor(Engine engine) {
    Session holding = null;
    for (int i = sessions.size() - 1; i >= 0; i--) {
      Session session = sessions.get(i);
      if (session.engine() == engine && session.isBoundTo(this)) {
        if (session.inTransaction()) {
          return session;
        }
        if (holding == null && session.holdsConnection()) {
          holding = session;
        }
      }
    }
    return holding;
  }

  boolean holdsConnection() {
    for (Session session : sessions) {
      if (session.isBoundTo(this) && session.holdsConnection()) {
        return true;
      }
    }
    return false;
  }

  /** Makes open transactions take the freshness now in force. Returns whether there are any. */
  private boolean beginTransactions() {
    boolean any = frame != null;
    for (Session session : sessions) {
      if (session.isBoundTo(this) && session.inTransaction()) {
        session.transaction(this);
        any = true;
      }
    }
    return any;
  }
}
