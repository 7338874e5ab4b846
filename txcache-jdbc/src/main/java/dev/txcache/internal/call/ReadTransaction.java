package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.Leases;
import dev.txcache.internal.feed.Token;
import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.Versions;
import java.sql.SQLException;
import java.sql.SQLTransactionRollbackException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One snapshot, shared by the hits and the SQL of a read-only transaction. Not thread-safe.
 *
 * <p>The snapshot is chosen lazily (Ports et al., "Transactional Consistency and Automatic
 * Management in an Application Data Cache", OSDI 2010). The invariant is that everything read so
 * far is valid at every pin from {@code oldest} through {@code newest}. A hit narrows that range,
 * and SQL fixes it at one pin. It moves forward only across pins that changed nothing that was
 * read.
 *
 * <p>An exact read holds every commit from before the transaction or its request began. A hit that
 * lagged could keep later reads from that, so in an application with entities only a hit that is
 * the whole of its transaction may lag.
 *
 * <p>Several connections can take part, by entering the same pin.
 */
public final class ReadTransaction {
  private static final long OPEN = Long.MAX_VALUE;

  final Engine engine;

  private final boolean isOwn;
  private final long stalenessNanos;

  /** When its request began, or else it did. */
  private final long beganAtNanos;

  private boolean wantsSnapshot;
  private boolean madeCall;
  private boolean ended;

  private @Nullable Era era;
  private long eraId;

  /** The oldest pin that the freshness mode allows, leased or not. */
  private long floor;

  /** The same, counting only what the caller can know of: its own commits, and stated bounds. */
  private long demanded;

  private long oldest;
  private long newest = OPEN;
  private boolean fixed;
  private Leases.@Nullable Claim claim;

  private final ReadSet reads = new ReadSet();
  private boolean mustMove;

  private boolean isExact;

  /** Under READ COMMITTED, a commit by its thread after this time starts a new snapshot. */
  private long snapshotAtNanos;

  private boolean isReadCommitted;
  private boolean hasRestarted;
  private boolean isJoined;

  /** Read by the threads that wait for its loads. */
  private volatile boolean isInStatement;

  private @Nullable String whyNoPins;
  private @Nullable SQLException failure;
  private boolean triedToWrite;
  private boolean tookHit;
  private boolean repeatable = true;

  /** Statements and nested calls so far. */
  private int steps;

  private boolean expectsOneStatement;

  ReadTransaction(Engine engine, ThreadState thread, boolean isOwn, boolean repeatableRead) {
    this.engine = engine;
    this.isOwn = isOwn;
    this.stalenessNanos = thread.stalenessNanos;
    this.wantsSnapshot = repeatableRead || stalenessNanos != ThreadState.UNSTATED;
    this.isReadCommitted = !isOwn && !repeatableRead;
    this.snapshotAtNanos = engine.feed().now();
    this.beganAtNanos =
        thread.requestAtNanos == ThreadState.NO_REQUEST ? snapshotAtNanos : thread.requestAtNanos;
  }

  /** Records that a read-only connection has begun a transaction inside this one's call. */
  public void onJoined(boolean repeatableRead) {
    if (isOwn) {
      isJoined = true;
      isReadCommitted = !repeatableRead;
    }
  }

  /** Returns whether this is the transaction of one cacheable call, which can run again. */
  public boolean isOwn() {
    return isOwn;
  }

  public boolean hasEnded() {
    return ended;
  }

  public void end() {
    ended = true;
    releaseClaim();
  }

  /** Lets the server drop its pins. Unlike the other methods, this is for any thread. */
  public void abandon() {
    Leases.Claim held = claim;
    if (held != null) {
      held.release();
    }
  }

  private void releaseClaim() {
    abandon();
    claim = null;
  }

  // Choosing among cached versions.

  /** Notes a cacheable call, and returns the era to look in, or null if it must run uncached. */
  @Nullable Era beginCall() {
    madeCall = true;
    wantsSnapshot = true;
    return wantsPin() && failure == null && era != null && era.id() == eraId ? era : null;
  }

  /** Makes it exact, unless it has stated a staleness. It must have read nothing that lags. */
  void requireExact() {
    isExact = true;
  }

  /**
   * Until something has been read, sets the range to what the freshness mode allows. Returns false
   * if the feed cannot vouch for any pin.
   */
  boolean settle(Era in, ThreadState thread, boolean needsLease) {
    if (hasRead()) {
      return true;
    }
    Feed feed = engine.feed();
    long now = feed.now();
    boolean stated = stalenessNanos != ThreadState.UNSTATED;
    // Where the transaction states nothing, a call inside it can ask for more but not for less.
    long bound = stated ? stalenessNanos : thread.stalenessNanos;
    long since = bound == ThreadState.UNSTATED ? Long.MIN_VALUE : now - bound;
    long exactSince = Long.MIN_VALUE;
    if (!stated) {
      exactSince = Math.max(thread.exactSinceNanos(), isExact ? beganAtNanos : Long.MIN_VALUE);
      since = Math.max(since, exactSince);
    }
    long atLeast = stated && !hasRestarted ? 0 : in.required();
    Token token = thread.token;
    boolean unproven = token != null && (token.era() != eraId || token.pin() > in.head().pin());
    if (unproven) {
      // Whatever it claims, it is of a commit that had ended when it arrived.
      since = Math.max(since, thread.tokenAtNanos);
    } else if (token != null) {
      atLeast = Math.max(atLeast, token.pin());
    }

    boolean allowsStale = stated && bound > 0 && !unproven && !hasRestarted;
    if (needsLease && claim == null) {
      claim = feed.leases().claim(allowsStale ? in.oldestPinSince(since) : in.head().pin(), now);
    }
    Era.Head head = feed.head(in, now, since, atLeast);
    if (head == null) {
      return false;
    }
    demanded = bound == 0 || unproven ? head.pin() : Math.min(atLeast, head.pin());
    if (exactSince != Long.MIN_VALUE) {
      demanded = Math.max(demanded, in.oldestPinSince(exactSince));
    }
    floor = allowsStale ? Math.max(in.oldestPinSince(since), demanded) : head.pin();
    oldest = floor;
    return !needsLease || keepToLeasedPins(in);
  }

  private boolean keepToLeasedPins(Era in) {
    Leases leases = engine.feed().leases();
    if (leases.claimableFrom() == Leases.NONE) {
      engine.feed().renewLease();
    }
    long leased = leases.claimableFrom();
    if (leased > in.head().pin()) {
      return false;
    }
    oldest = Math.max(oldest, leased);
    raiseClaim();
    return true;
  }

  /** Returns the newest version that fits the range, and narrows the range to it. */
  @Nullable Entry take(Versions versions, Era in, LongSupplier clock, boolean acceptsEntities) {
    ChangeLog log = in.log();
    if (engine.ignoresConsistency) {
      return versions.find(log, oldestAllowed(in), log.head(), clock);
    }
    Entry entry = versions.find(log, oldest, hasRead() ? newest : log.head(), clock);
    if (entry == null && widen(log)) {
      entry = versions.find(log, oldest, newest, clock);
    }
    if (entry != null
        && ((!acceptsEntities && entry.value().holdsEntity())
            || engine.evictor.hasEvicted(entry, in))) {
      return null;
    }
    if (entry != null) {
      tookHit = true;
      oldest = Math.max(oldest, entry.from());
      // A racing check may have set the entry's mark back, but not its truth.
      newest = Math.min(newest, Math.max(oldest, entry.through()));
    }
    return entry;
  }

  /** Returns whether it is certain, without asking the feed, that no version fits. */
  boolean rulesOut(Versions versions) {
    return !hasRead() && stalenessNanos <= 0 && versions.newest().isClosed();
  }

  Miss missAmong(Versions versions, Era in) {
    if (!hasRead() && oldest <= floor) {
      return Miss.STALENESS;
    }
    return versions.find(in.log(), oldestAllowed(in), OPEN, engine.clock) == null
        ? Miss.STALENESS
        : Miss.CONSISTENCY;
  }

  /** Returns the floor, which is not settled if SQL came first. */
  private long oldestAllowed(Era in) {
    if (floor != 0) {
      return floor;
    }
    return stalenessNanos > 0 ? in.oldestPinSince(engine.feed().now() - stalenessNanos) : oldest;
  }

  /** Returns whether a read that is valid at the pin may be valid in the range. */
  boolean couldUse(long pin, long[] tags) {
    ChangeLog log = requireNonNull(era).log();
    if (pin < oldest) {
      return oldest <= log.head() && log.validThrough(tags, pin, oldest) == oldest;
    }
    return pin <= newest || !fixed;
  }

  /** Returns the same for a read whose tags, and whose pin but for a lower bound, are unknown. */
  boolean couldUseNewPin(long earliest) {
    return !fixed && demanded <= earliest;
  }

  /**
   * Returns the entry of a result made of this transaction's reads, unless its era has ended. One
   * that read nothing belongs to the pin at which it began.
   */
  @Nullable Entry entryOf(Entry.Result result, Era in, long startPin) {
    if (in.id() != eraId) {
      return null;
    }
    return new Entry(
        result, hasRead() ? oldest : startPin, hasRead() ? newest : startPin, in.log());
  }

  long oldestPin() {
    return oldest;
  }

  /** Returns the end of the range, which is open until something has been read. */
  long newestUsablePin(ChangeLog log) {
    widen(log);
    return newest;
  }

  /** Returns zero if nothing has been read. */
  long newestPin() {
    return hasRead() ? newest : 0;
  }

  void read(long[] tags) {
    reads.add(tags);
    onStatementEnd();
  }

  // Running SQL.

  /** Bets that one query will be all, since that is one snapshot even without a pin. */
  void expectOneStatement() {
    expectsOneStatement = true;
  }

  /** Counts a statement, and returns whether it may run without a pin on that bet. */
  public boolean beginStatement(boolean isOneQuery) {
    ThreadState.current().countRead();
    isInStatement = true;
    boolean mayRunAlone = expectsOneStatement && steps == 0 && isOneQuery;
    if (mayRunAlone) {
      steps++;
    } else {
      countStep();
    }
    return mayRunAlone;
  }

  private void onStatementEnd() {
    if (isInStatement) {
      isInStatement = false;
    }
  }

  boolean isInStatement() {
    return isInStatement;
  }

  /** A step after the one that was bet on loses the bet, and the call runs again. */
  void countStep() {
    if (expectsOneStatement && steps > 0 && whyNoPins == null && !ended) {
      lose(Reasons.SECOND_STATEMENT, null);
    }
    expectsOneStatement = false;
    steps = Math.min(steps + 1, 2);
  }

  public boolean expectsOneStatement() {
    return expectsOneStatement;
  }

  boolean tookSeveralSteps() {
    return steps > 1;
  }

  /** Takes in that the call has done something that it must not do twice. */
  void becomeUnrepeatable() {
    repeatable = false;
    expectsOneStatement = false;
  }

  /** Takes in a commit inside the call whose own transaction this is. */
  void onCommitInside() {
    becomeUnrepeatable();
    // A connection that has joined is in a pin, and can leave it only for another.
    if (!isJoined) {
      doWithoutPins(Reasons.WRITES);
    }
  }

  /** Forgets the snapshot if its thread has committed since, so that it sees what it wrote. */
  private void restartAfterCommit(ThreadState thread) {
    if (thread.committedAtNanos <= snapshotAtNanos) {
      return;
    }
    snapshotAtNanos = Math.max(engine.feed().now(), thread.committedAtNanos);
    hasRestarted = true;
    for (Frame open = thread.frame; open != null; open = open.parent) {
      open.markUncacheable(Reasons.WRITES);
    }
    releaseClaim();
    reads.clear();
    era = null;
    floor = 0;
    oldest = 0;
    newest = OPEN;
    fixed = false;
    mustMove = false;
  }

  public boolean hasMadeCall() {
    return madeCall;
  }

  /** Returns whether the transaction is owed one snapshot, with pins or without. */
  public boolean wantsSnapshot() {
    return wantsSnapshot;
  }

  /** Returns whether its next SQL must enter a pin. */
  public boolean wantsPin() {
    if (wantsSnapshot && isReadCommitted && whyNoPins == null && !ended) {
      restartAfterCommit(ThreadState.current());
    }
    if (wantsSnapshot && era == null && whyNoPins == null) {
      era = engine.feed().era();
      if (era == null) {
        whyNoPins = Reasons.NO_FEED;
      } else {
        eraId = era.id();
      }
    }
    return wantsSnapshot && whyNoPins == null;
  }

  public String whyNoPins() {
    return whyNoPins == null ? Reasons.NO_FEED : whyNoPins;
  }

  /** Returns whether a connection that has entered this pin need not enter another. */
  public boolean isFixedAt(long pin) {
    return fixed && newest == pin && !mustMove;
  }

  /** Returns the pin that SQL must enter, or zero for a new one, and keeps it enterable. */
  public long pinToEnter() {
    Era in = requireNonNull(era);
    if (claim == null && !ended) {
      claim = engine.feed().leases().claim(in.head().pin(), engine.feed().now());
    }
    if (mustMove) {
      return pinPastDdl(in);
    }
    widen(in.log());
    return newestPin();
  }

  /** Returns zero, unless a read has changed and a later pin before that may be past the DDL. */
  private long pinPastDdl(Era in) {
    long now = engine.feed().now();
    Era.Head head =
        reads.isEmpty() || in.id() != eraId ? null : engine.feed().head(in, now, now, 0);
    long last = head == null ? newest : reads.unchangedThrough(in.log(), newest, head.pin());
    return head != null && last > newest && last < head.pin() ? last : 0;
  }

  public long eraId() {
    return eraId;
  }

  /** Returns the newest pin whose changes are known. */
  public long knownPin() {
    return era != null && era.id() == eraId ? era.head().pin() : 0;
  }

  /** Takes in the pin that a connection has entered, which need not be the one asked for. */
  public void entered(long enteredEra, long pin) throws SQLException {
    boolean inRange = enteredEra == eraId && pin >= oldest && pin <= newest;
    if (hasRead() && !inRange && !canMoveTo(enteredEra, pin)) {
      throw lose(
          mustMove
              ? Reasons.CONFLICTING_DDL
              : enteredEra == eraId ? Reasons.EXPIRED : Reasons.RESTART,
          null);
    }
    eraId = enteredEra;
    oldest = pin;
    newest = pin;
    fixed = true;
    mustMove = false;
    raiseClaim();
  }

  /** Takes in that a connection could enter no pin. */
  public void refused(String why) throws SQLException {
    if (hasRead() && madeCall) {
      throw lose(why, null);
    }
    doWithoutPins(Reasons.NO_PIN + why);
  }

  void doWithoutPins(String reason) {
    if (whyNoPins == null) {
      whyNoPins = reason;
    }
  }

  /** Notes a read whose tags are not all known, so that no other pin can be shown to match. */
  public void readUntagged() {
    reads.addUntagged();
    onStatementEnd();
  }

  /** Keeps it at its pin while a cursor can still fetch from there. */
  public void onCursorOpened() {
    reads.countCursors(1);
  }

  /** Must follow the report of the cursor's last fetch. */
  public void onCursorClosed() {
    reads.countCursors(-1);
  }

  /**
   * Takes in that DDL has changed what a statement read. Returns false if its result stands, as it
   * does in PostgreSQL's own REPEATABLE READ; true if it must run again, at a new pin.
   */
  public boolean conflicted(boolean canRunAgain, @Nullable SQLException cause) throws SQLException {
    if (!madeCall) {
      reads.addUntagged();
      return false;
    }
    if (!reads.isComplete() || !canRunAgain) {
      throw lose(Reasons.CONFLICTING_DDL, cause);
    }
    mustMove = true;
    return true;
  }

  /**
   * Takes in that a statement needs more than a read-only transaction. A call that is its own
   * transaction goes on without pins, if it can and no hit has fed the write. Otherwise it starts
   * over.
   *
   * @return whether to run the statement again
   */
  public boolean triedToWrite(boolean canRunAgain) {
    if (!isOwn || ended || failure != null) {
      return false;
    }
    triedToWrite = true;
    if (canRunAgain && !(tookHit && repeatable && reads.isComplete())) {
      doWithoutPins(Reasons.WRITES);
      return true;
    }
    failure = new SQLException("A cacheable call tried to write while it had a snapshot.", "25006");
    return false;
  }

  boolean shouldRunAgain() {
    return failure != null && repeatable;
  }

  boolean hasTriedToWrite() {
    return triedToWrite;
  }

  boolean hasFailed() {
    return failure != null;
  }

  /** Refuses further SQL once the transaction has failed, even if its code caught the error. */
  public void checkAlive() throws SQLException {
    if (failure != null) {
      throw new SQLTransactionRollbackException(
          failure.getMessage(), failure.getSQLState(), failure);
    }
  }

  private SQLException lose(String why, @Nullable SQLException cause) {
    failure =
        new SQLTransactionRollbackException(
            "TxCache can no longer reach this transaction's snapshot: "
                + why
                + ". Run the transaction again.",
            "40001",
            cause);
    return failure;
  }

  private boolean canMoveTo(long otherEra, long pin) {
    if (reads.isEmpty() || !reads.isComplete()) {
      return reads.isComplete();
    }
    Era in = requireNonNull(era);
    if (otherEra != eraId || in.id() != eraId || pin < newest) {
      return false;
    }
    return engine.feed().reaches(in, pin) && reads.unchangedThrough(in.log(), newest, pin) == pin;
  }

  /** Extends a range that SQL has not fixed over the pins that have come since. */
  private boolean widen(ChangeLog log) {
    long before = newest;
    if (hasRead() && !fixed && newest < log.head()) {
      newest = reads.validThrough(log, newest, log.head());
    }
    return newest > before;
  }

  private boolean hasRead() {
    return newest != OPEN;
  }

  private void raiseClaim() {
    if (claim != null) {
      claim.raiseTo(oldest);
    }
  }
}
