package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.Leases;
import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.source.ReadSet;
import dev.txcache.internal.source.SourceConnection;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Versions;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The pins at which all that a transaction has read is valid. Not thread-safe, except for {@link
 * #releaseLease}.
 *
 * <p>The snapshot is chosen lazily (Ports et al., "Transactional Consistency and Automatic
 * Management in an Application Data Cache", OSDI 2010). The invariant is that everything read so
 * far is valid at every pin from {@code oldest} through {@code newest}, both included. A hit
 * narrows that range, and SQL fixes it at one pin. It moves forward only across pins that changed
 * nothing that was read.
 */
final class PinRange {
  /** The end of the range until something has been read. */
  static final long OPEN = Long.MAX_VALUE;

  private enum State {
    /** Only hits have narrowed it, so it can still widen over later pins. */
    FLOATING,
    /** SQL has run at its one pin. */
    FIXED,
    /** DDL has changed what a statement read at that pin, so the next must run at a later one. */
    MUST_MOVE
  }

  final ReadHistory history = new ReadHistory();

  private final Feed feed;
  private State state = State.FLOATING;
  private @Nullable Era era;

  /** Differs from the era's own id once a connection has entered a pin of a later era. */
  private long eraId;

  private long oldest;
  private long newest = OPEN;

  /**
   * SQL has run somewhere between the range and this pin, so all reads must hold at both. Or zero.
   */
  private long stretchedTo;

  /** Whether some SQL may be later still, since the feed could not be asked after it. */
  private boolean isStretchOpen;

  /** Keeps the pins of the range enterable. */
  private Leases.@Nullable Claim claim;

  PinRange(Feed feed) {
    this.feed = feed;
  }

  /** Takes the feed's present era, unless it has one. Returns false if the feed has none. */
  boolean joinEra() {
    if (era == null) {
      era = feed.awaitEra();
      eraId = era == null ? eraId : era.id();
    }
    return era != null;
  }

  /** Returns the era of its pins, or null if the feed does not know that era. */
  @Nullable Era era() {
    return era != null && era.id() == eraId ? era : null;
  }

  long eraId() {
    return eraId;
  }

  long oldest() {
    return oldest;
  }

  long newest() {
    return newest;
  }

  boolean hasRead() {
    return newest != OPEN;
  }

  /** Returns the newest pin, or zero if nothing has been read. */
  long newestReadPin() {
    return hasRead() ? newest : 0;
  }

  boolean mustMove() {
    return state == State.MUST_MOVE;
  }

  boolean isFloating() {
    return state == State.FLOATING;
  }

  boolean isFixedAt(long pin) {
    return state == State.FIXED && newest == pin;
  }

  /** Forgets all that was read, for a new snapshot. */
  void reset() {
    releaseLease();
    claim = null;
    history.clear();
    era = null;
    oldest = 0;
    newest = OPEN;
    stretchedTo = 0;
    isStretchOpen = false;
    state = State.FLOATING;
  }

  // Leases.

  /** Asks that this pin and all later ones stay enterable, unless that has been asked. */
  void claimFrom(long pin, long nowNanos) {
    if (claim == null) {
      claim = feed.leases().claim(pin, nowNanos);
    }
  }

  /**
   * Claims the pins from the head on, unless it has older ones. Returns whether there is a lease.
   */
  boolean claimPresent() {
    claimFrom(requireNonNull(era).head().pin(), feed.now());
    return feed.leases().claimableFrom() != Leases.NONE;
  }

  void releaseLease() {
    Leases.Claim held = claim;
    if (held != null) {
      held.release();
    }
  }

  /** Drops the pins that the server does not hold for us. Returns false if none would be left. */
  boolean keepToLeasedPins(Era in) {
    if (feed.leases().claimableFrom() == Leases.NONE) {
      feed.renewLease();
    }
    long leased = feed.leases().claimableFrom();
    if (leased > in.head().pin()) {
      return false;
    }
    oldest = Math.max(oldest, leased);
    raiseClaim();
    return true;
  }

  private void raiseClaim() {
    if (claim != null) {
      claim.raiseTo(oldest);
    }
  }

  // Hits.

  /** Sets where the range begins. Nothing may have been read yet. */
  void startAt(long pin) {
    oldest = pin;
  }

  /** Returns the newest version that is valid somewhere in the range, widening that if it helps. */
  @Nullable Entry find(Versions versions, ChangeLog log, LongSupplier clock) {
    if (isStretchOpen) {
      return null;
    }
    Entry entry = versions.find(log, oldest, hasRead() ? newest : log.head(), clock);
    if (entry != null && stretchedTo > newest) {
      return Versions.of(entry).find(log, stretchedTo, stretchedTo, clock);
    }
    return entry == null && widen(log) ? versions.find(log, oldest, newest, clock) : entry;
  }

  void narrowTo(Entry entry) {
    oldest = Math.max(oldest, entry.from());
    // A racing check may have set through() back, though the entry is still valid that far.
    newest = Math.min(newest, Math.max(oldest, entry.through()));
  }

  /** Extends a floating range over the pins that have come since. Returns whether it has grown. */
  boolean widen(ChangeLog log) {
    long before = newest;
    if (hasRead() && isFloating() && newest < log.head()) {
      newest = history.validThrough(log, newest, log.head());
    }
    return newest > before;
  }

  /** Returns whether a read that is valid at the pin may be valid somewhere in the range. */
  boolean couldUse(long pin, long[] tags) {
    ChangeLog log = requireNonNull(era).log();
    if (pin < oldest) {
      return oldest <= log.head() && log.validThrough(tags, pin, oldest) == oldest;
    }
    return pin <= newest || isFloating();
  }

  // SQL.

  /** Returns the request by which a connection joins the range. */
  SourceConnection.Request requestToEnter(boolean isUntouched, boolean needsLease) {
    Era in = requireNonNull(era);
    if (needsLease) {
      claimPresent();
    }
    widen(in.log());
    long pin = state == State.MUST_MOVE ? findPinPastDdl(in) : newestReadPin();
    return new SourceConnection.Request(
        eraId, in.id() == eraId ? in.head().pin() : 0, pin, isUntouched);
  }

  /**
   * Returns zero, for a new pin, if nothing that was read has changed since. Otherwise returns the
   * last pin before that change, which may be past the DDL.
   */
  private long findPinPastDdl(Era in) {
    long now = feed.now();
    Era.Head head = history.isEmpty() || in.id() != eraId ? null : feed.awaitHead(in, now, now, 0);
    long last = head == null ? newest : history.unchangedThrough(in.log(), newest, head.pin());
    return head != null && last > newest && last < head.pin() ? last : 0;
  }

  /**
   * Like {@link #requestToEnter}, for a leased pin that the feed has asked for since the given
   * time. Returns null if it can give none.
   */
  SourceConnection.@Nullable Request requestPolledPin(
      boolean isUntouched, long sinceNanos, boolean needsLease) {
    Era present = feed.awaitEra();
    if (present == null) {
      return null;
    }
    long now = feed.now();
    // Even a claim that is given up at once has the next poll take a lease.
    claimFrom(present.head().pin(), now);
    boolean isLeased = feed.leases().claimableFrom() <= present.head().pin();
    Era.Head head = feed.awaitHead(present, now, isLeased ? sinceNanos : now, present.required());
    if (!needsLease) {
      releaseLease();
    }
    return head == null
        ? null
        : new SourceConnection.Request(present.id(), head.pin(), head.pin(), isUntouched);
  }

  /**
   * Makes room for SQL that has run at some snapshot between the fixed pin and the present. Returns
   * false if what was read before may have changed by now.
   */
  boolean stretchToPresent() {
    Era in = era();
    long now = feed.now();
    Era.Head head = in == null ? null : feed.awaitHead(in, now, now, 0);
    isStretchOpen = head == null;
    if (in == null || head == null) {
      return history.isEmpty();
    }
    stretchedTo = head.pin();
    return history.unchangedThrough(in.log(), newest, stretchedTo) == stretchedTo;
  }

  /** Returns whether SQL at the fixed pin has seen what it would all over the stretch. */
  boolean holdsOverStretch(ReadSet reads) {
    if (isStretchOpen && (!stretchToPresent() || isStretchOpen)) {
      return false;
    }
    return stretchedTo <= newest
        || (reads instanceof ReadSet.Tagged tagged
            && requireNonNull(era).log().validThrough(tagged.tags(), newest, stretchedTo)
                == stretchedTo);
  }

  void requireMove() {
    state = State.MUST_MOVE;
  }

  /**
   * Fixes the range at the pin that a connection has entered, which need not be the one asked for.
   * Returns why it cannot, if what was read may not hold there.
   */
  @Nullable String fixAt(long enteredEra, long pin) {
    boolean isInRange = enteredEra == eraId && pin >= oldest && pin <= newest;
    if (hasRead() && !isInRange && !confirmReadsHoldAt(enteredEra, pin)) {
      if (state == State.MUST_MOVE) {
        return SnapshotLostException.DDL;
      }
      return enteredEra == eraId ? SnapshotLostException.EXPIRED : SnapshotLostException.RESTART;
    }
    eraId = enteredEra;
    oldest = pin;
    newest = pin;
    state = State.FIXED;
    raiseClaim();
    return null;
  }

  /** Polls the feed if it has yet to reach the pin. */
  private boolean confirmReadsHoldAt(long otherEra, long pin) {
    if (history.isEmpty() || !history.isComplete()) {
      return history.isComplete();
    }
    Era in = era();
    return in != null
        && otherEra == eraId
        && pin >= newest
        && feed.awaitPin(in, pin)
        && history.unchangedThrough(in.log(), newest, pin) == pin;
  }
}
