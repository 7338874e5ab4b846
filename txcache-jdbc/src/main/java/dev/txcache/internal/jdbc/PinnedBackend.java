package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.ReadTransaction;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.postgres.Backend;
import dev.txcache.internal.postgres.EnterCall;
import dev.txcache.internal.postgres.EnterReply;
import dev.txcache.internal.postgres.Report;
import dev.txcache.internal.store.Entry;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;

/** Where one connection's server transaction stands: which pin it is in, and what it has told. */
final class PinnedBackend {
  private static final String UNFOLLOWED = "runs SQL that TxCache could not follow";

  private final Engine engine;

  /** Zero if none, or if that is in doubt. */
  private long pin;

  private long scope;
  private long sequence;
  private boolean hasEntered;
  private boolean hasSeenData;
  private boolean refusesOptionalPin;

  PinnedBackend(Engine engine) {
    this.engine = engine;
  }

  /** Takes in that the server's transaction has ended. */
  void forget() {
    doubt();
    hasEntered = false;
    hasSeenData = false;
    refusesOptionalPin = false;
  }

  /** Takes in a failure, after which the pin must be entered again before it is relied on. */
  void doubt() {
    pin = 0;
    scope = 0;
  }

  /** Returns whether the server's transaction may be in a pin. */
  boolean hasEntered() {
    return hasEntered;
  }

  long pin() {
    return pin;
  }

  /** Call when the server's transaction may have taken a snapshot of its own. */
  void onDataSeen() {
    hasSeenData = true;
  }

  /**
   * Call when a pin could show: after a savepoint, past which a query that never ran would leave
   * its snapshot; or when SQL has chosen the transaction's modes.
   */
  void refuseOptionalPin() {
    refusesOptionalPin = true;
  }

  /** Returns whether the application could not tell a pin from the transaction's own snapshot. */
  boolean allowsOptionalPin() {
    return !hasSeenData && !refusesOptionalPin;
  }

  boolean isAt(ReadTransaction transaction) {
    return pin != 0 && transaction.isFixedAt(pin);
  }

  /** Takes in a statement whose effect on the session is unknown, and whose report is of no use. */
  void ranUnfollowed(Backend backend, boolean sawData) {
    Report report = backend.newReport();
    if (report != null) {
      sequence = report.sequence();
    }
    scope = 0;
    hasSeenData |= sawData;
  }

  /** Runs a statement whose report is of no use. */
  <T> @Nullable T runUnreported(Backend backend, boolean seesData, SqlAction<T> plain)
      throws SQLException {
    try {
      return plain.run();
    } finally {
      ranUnfollowed(backend, seesData);
    }
  }

  /**
   * Passes over the statements by which pgjdbc has looked up types and columns since the last
   * report. It keeps the answers for the life of the connection, so they belong to no snapshot.
   * They read the catalogs, and so have no tags: a report that has any is of something else, and
   * leaves a gap in the sequence.
   */
  void skipLookUps(Backend backend) {
    Report report = backend.newReport();
    if (report != null && report.obstacle() != null) {
      sequence = report.sequence();
    }
  }

  /** Returns whether the report may be of a look-up that has replaced its statement's own. */
  boolean mayBeOfLookUp(Report report) {
    return report.sequence() > sequence + 1 && report.obstacle() != null && !report.isConflict();
  }

  void skipTo(Report report) {
    sequence = report.sequence();
  }

  /** Returns the scope in mid-transaction, which entering the pin reveals. */
  long scope(Backend backend, ReadTransaction transaction) throws SQLException {
    if (scope == 0 && canEnter(backend, transaction)) {
      enter(backend, transaction, false);
    }
    return scope;
  }

  /** Returns whether to enter a pin. The server is not asked unless it has shown that it can. */
  boolean canEnter(Backend backend, ReadTransaction transaction) throws SQLException {
    transaction.checkAlive();
    // A pin forbids writes, which pgjdbc can be set to allow in a read-only transaction.
    if (!transaction.hasMadeCall() && !backend.enforcesReadOnly()) {
      return false;
    }
    if (transaction.wantsPin() && backend.askScope() == 0) {
      transaction.refused("this connection's database has no era");
    }
    return transaction.wantsPin();
  }

  void enter(Backend backend, ReadTransaction transaction, boolean begin) throws SQLException {
    enter(backend, transaction, call -> backend.enter(call, begin));
  }

  /** Sends a call, in a round trip of its own or in a statement's. */
  @FunctionalInterface
  interface Carrier {
    EnterReply carry(EnterCall call) throws SQLException;
  }

  void enter(Backend backend, ReadTransaction transaction, Carrier carrier) throws SQLException {
    long wanted = transaction.pinToEnter();
    EnterCall call =
        new EnterCall(
            engine.subscriber(), transaction.eraId(), transaction.knownPin(), wanted, !hasSeenData);
    long askedAtNanos = engine.feed().now();
    boolean hadEntered = hasEntered;
    backend.newReport();
    doubt();
    hasEntered = true;

    EnterReply reply = carrier.carry(call);
    if (reply.refusal() != null) {
      hasEntered = hadEntered;
      hasSeenData = true;
      transaction.refused(reply.refusal());
      return;
    }
    if (reply.changes() != null) {
      engine.feed().learn(reply.era(), reply.pin(), reply.changes(), askedAtNanos);
    }
    transaction.entered(reply.era(), reply.pin());
    pin = reply.pin();
    scope = reply.scope();
    sequence = reply.sequence();
  }

  /** Gives a report to the transaction and the running frame. */
  void take(@Nullable Report report, ReadTransaction transaction, ThreadState thread) {
    String obstacle = UNFOLLOWED;
    if (report == null || report.pin() != pin || report.era() != transaction.eraId()) {
      doubt();
    } else {
      if (report.sequence() == sequence + 1) {
        obstacle = report.obstacle();
      }
      sequence = report.sequence();
      scope = report.scope();
    }
    if (obstacle != null) {
      transaction.readUntagged();
      thread.markUncacheable(obstacle);
      return;
    }
    thread.read(transaction, scope, requireNonNull(report).tags(), Entry.NEVER);
    report.forEachSetting(thread::readSetting);
    if (report.variation() != null) {
      thread.requireMaxAge(report.variation());
    }
  }
}
