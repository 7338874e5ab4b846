package dev.txcache.internal.feed;

import dev.txcache.internal.log.Changes;
import dev.txcache.internal.source.PinSource;
import dev.txcache.internal.source.PinSource.Poll;
import dev.txcache.internal.source.PinSource.UnavailableException;
import dev.txcache.internal.source.Token;
import java.lang.System.Logger.Level;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.Condition;
import java.util.concurrent.locks.LockSupport;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Keeps this process's knowledge of the database current. Thread-safe.
 *
 * <p>A thread of its own connects and polls. A caller that needs a fresher pin polls by itself,
 * which saves two thread switches; those that come meanwhile share the next poll. After the first
 * connection, no caller waits for longer than the maximum lag and one poll, and none waits once a
 * poll has failed.
 */
public final class Feed implements AutoCloseable {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  private static final long POLL_NANOS = TimeUnit.MILLISECONDS.toNanos(20);
  private static final long IDLE_POLL_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long IDLE_AFTER_NANOS = TimeUnit.SECONDS.toNanos(5);
  private static final long STOP_AFTER_NANOS = TimeUnit.SECONDS.toNanos(1);
  private static final long STOP_WHEN_IDLE_NANOS = TimeUnit.SECONDS.toNanos(10);

  /**
   * After this many changes in a round even an idle feed keeps up, or the database might forget
   * some.
   */
  private static final long BURST_CHANGES = 256;

  private static final long RETRY_NANOS = TimeUnit.MILLISECONDS.toNanos(200);
  private static final long FIRST_CONNECTION_NANOS = TimeUnit.SECONDS.toNanos(5);

  /**
   * The settings of a feed.
   *
   * @param logCapacity the changes that its log holds; a power of two
   * @param readsHistory whether the log starts with the past that the database still knows, by
   *     which entries from elsewhere are checked
   */
  public record Terms(
      Duration maxLag, Duration pinRetention, int logCapacity, boolean readsHistory) {}

  private final PinSource source;
  private final Terms terms;
  private final Host host;
  private final long maxLagNanos;
  private final Leases leases;
  private final Predicate<Era> upkeep;
  private final PendingEvictions evictions = new PendingEvictions();

  /** Guards the turn to poll. It is not held during a poll, so that those who are served can go. */
  private final ReentrantLock lock = new ReentrantLock();

  private final Condition polled = lock.newCondition();

  /** No pin that was asked for before this time may be taken for the newest. */
  private final AtomicLong newPinSinceNanos = new AtomicLong(Long.MIN_VALUE);

  /** The feed's latest thread, which may have ended. */
  private volatile @Nullable Thread thread;

  private volatile Runnable whileDown = () -> {};
  private volatile String subject = "";
  private volatile boolean isPolling;
  private volatile @Nullable Era era;
  private volatile @Nullable UnavailableException problem;
  private volatile long polledAtNanos = Long.MIN_VALUE;

  /** All evictions made before this time have been offered to the database, and polled for. */
  private volatile long sentThroughNanos = Long.MIN_VALUE;

  private volatile long startedAtNanos;
  private volatile boolean used;
  private volatile boolean idle;
  private volatile boolean closed;
  private volatile boolean stopsWhenUnused;
  private volatile long idleAfterNanos = IDLE_AFTER_NANOS;
  private volatile long stopAfterNanos = STOP_AFTER_NANOS;

  private volatile long usedAtNanos;

  // Only the feed's own thread uses these.
  private long appendedAtLastRound;
  private boolean isInBurst;

  /**
   * Makes a feed that connects when it is first needed.
   *
   * @param upkeep runs on the feed's thread after each of its polls, and says if it has more to do
   */
  public Feed(PinSource source, Host host, Terms terms, Predicate<Era> upkeep) {
    this.source = source;
    this.host = host;
    this.terms = terms;
    this.maxLagNanos = terms.maxLag.toNanos();
    this.leases = new Leases(terms.pinRetention.toNanos());
    this.upkeep = upkeep;
  }

  public long now() {
    return host.clock().getAsLong();
  }

  public Leases leases() {
    return leases;
  }

  public PendingEvictions evictions() {
    return evictions;
  }

  /** Sets what runs on the feed's thread after each round in which it could not poll. */
  public void whileDown(Runnable action) {
    whileDown = action;
  }

  /** Returns why it gives no pins, or null if it does or has not been started. */
  public @Nullable String problem() {
    UnavailableException current = problem;
    if (closed) {
      return "TxCache is closed";
    } else if (current != null) {
      return current.getMessage();
    }
    return era == null && host.feeds().contains(this) ? "the feed has yet to connect" : null;
  }

  /** Returns whether the database has said that it serves no feed, as opposed to not answering. */
  public boolean isRefused() {
    UnavailableException current = problem;
    return current != null && current.isRefusal();
  }

  public synchronized void start() {
    if (!closed && !host.feeds().contains(this)) {
      startedAtNanos = now();
      usedAtNanos = startedAtNanos;
      host.feeds().add(this);
      Thread previous = thread;
      if (previous != null) {
        // It has heard of no commit while it was stopped.
        requireNewPin();
        problem = null;
      }
      if (host.hasThreads()) {
        Thread next = new Thread(() -> follow(previous), "txcache-feed");
        next.setDaemon(true);
        thread = next;
        next.start();
      }
    }
  }

  /**
   * While set, a feed that nobody uses gives up its thread and its connection until somebody does.
   */
  public void stopWhenUnused(boolean stops) {
    stopsWhenUnused = stops;
  }

  /** Makes it one of many: it polls seldom soon after each use, and later stops until the next. */
  public void openOnUse(Duration idleAfter, Duration stopAfter) {
    idleAfterNanos = idleAfter.toNanos();
    stopAfterNanos = stopAfter.toNanos();
    stopsWhenUnused = true;
  }

  /** Has its log lines say which of many databases they are about. */
  public void setDatabaseName(String name) {
    subject = " " + name;
  }

  public boolean isRunning() {
    return host.feeds().contains(this);
  }

  /** Returns the latest era, however stale, once the feed has connected. Null if there is none. */
  public @Nullable Era awaitEra() {
    boolean hasJustStarted = !used && markUsed();
    Era current = era;
    if ((current == null || hasJustStarted) && problem == null) {
      await(
          () -> era != null && polledAtNanos >= startedAtNanos,
          Long.MAX_VALUE,
          startedAtNanos + Math.max(maxLagNanos, FIRST_CONNECTION_NANOS));
      current = era;
    }
    return current;
  }

  /** Like {@link #awaitEra}, without starting the feed or waiting for it. */
  public @Nullable Era knownEra() {
    return era;
  }

  /**
   * Returns a head that is within the maximum lag, was asked for no sooner than given, and is at
   * least the given pin; polling if need be. Null if the feed is late or the era has ended.
   */
  public Era.@Nullable Head awaitHead(Era of, long nowNanos, long askedSinceNanos, long atLeast) {
    Era.Head head = knownHead(of, nowNanos, askedSinceNanos, atLeast);
    if (head != null) {
      return head;
    }
    long since = since(nowNanos, askedSinceNanos);
    // A poll that is sent from now on meets every honest demand, so a forged one costs just that.
    await(
        () -> of.head().askedAtNanos() >= since && of.head().pin() >= atLeast,
        Math.max(nowNanos, since),
        nowNanos + maxLagNanos);
    head = of.head();
    boolean met = head.pin() >= atLeast || head.askedAtNanos() >= nowNanos;
    return head.askedAtNanos() >= since && met ? head : null;
  }

  /** Like {@link #awaitHead}, but returns null where that would poll. */
  public Era.@Nullable Head knownHead(Era of, long nowNanos, long askedSinceNanos, long atLeast) {
    long since = since(nowNanos, askedSinceNanos);
    Era.Head head = of.head();
    return head.askedAtNanos() >= since && head.pin() >= atLeast ? head : null;
  }

  /** Returns whether the era's log has this pin, polling once if it has not. */
  public boolean awaitPin(Era of, long pin) {
    if (of.head().pin() < pin) {
      awaitHead(of, now(), Long.MIN_VALUE, pin);
    }
    return of.log().head() >= pin;
  }

  private long since(long nowNanos, long askedSinceNanos) {
    return Math.max(Math.max(askedSinceNanos, nowNanos - maxLagNanos), newPinSinceNanos.get());
  }

  /** Waits for a poll that carries the claims made so far. */
  public void renewLease() {
    long now = now();
    await(() -> leases.claimableFrom() != Leases.NONE, now, now + maxLagNanos);
  }

  /**
   * Makes an eviction hold in this process, and sends it with the next poll that can be made.
   * Blocks until that poll has brought it back, unless the feed is down or has been too slow.
   */
  public void evict(long[] changes) {
    long unsentSinceNanos = evictions.add(changes, now());
    long addedAtNanos = now();
    if (awaitEra() != null) {
      long deadline = Math.max(unsentSinceNanos, startedAtNanos) + maxLagNanos;
      await(() -> sentThroughNanos >= addedAtNanos, Long.MAX_VALUE, deadline);
    }
  }

  /** Records a pin that a transaction took on its own connection. */
  public void recordPin(long eraId, long pin, Changes changes, long askedAtNanos) {
    Era current = era;
    if (current != null && current.id() == eraId) {
      current.recordPin(pin, changes, askedAtNanos);
    } else {
      requireNewPin();
    }
  }

  /**
   * Makes every later read in this process see a commit that it has made.
   *
   * @param changes those that have come with it, which spare the next read a poll
   */
  public void onCommit(Token token, @Nullable Changes changes) {
    for (Feed feed : host.feeds()) {
      // A poll that is under way may be about to begin the token's era, at an earlier pin.
      boolean isPolling = feed.isPolling;
      Era current = feed.era;
      boolean isOfEra = current != null && current.id() == token.era();
      if (current != null && isOfEra && token.namesPin()) {
        current.recordCommit(token.pin(), changes);
      } else if (current == null || isOfEra || feed == this || isPolling) {
        feed.requireNewPin();
      }
    }
  }

  /** Like {@link #onCommit}, for a commit that may have happened without giving a token. */
  public static void onUnknownCommit() {
    Host.FEEDS_OF_THIS_JVM.forEach(Feed::requireNewPin);
  }

  /**
   * Like {@link #onUnknownCommit}, for a connection whose server has announced nothing. It may be
   * of a data source whose own feed has never been needed, to a database that has triggers.
   */
  public static void onUnannouncedCommit() {
    for (Feed feed : Host.FEEDS_OF_THIS_JVM) {
      if (!feed.source.announcesCommits()) {
        feed.requireNewPin();
      }
    }
  }

  /** Returns whether {@link #onUnannouncedCommit} would have any effect. */
  public static boolean anyLacksAnnouncements() {
    for (Feed feed : Host.FEEDS_OF_THIS_JVM) {
      if (!feed.source.announcesCommits()) {
        return true;
      }
    }
    return false;
  }

  /** Returns the age of the newest pin that is known, unless none is or the feed has stopped. */
  public OptionalLong lagNanos() {
    Era current = era;
    return current == null || !host.feeds().contains(this)
        ? OptionalLong.empty()
        : OptionalLong.of(now() - current.head().askedAtNanos());
  }

  /** Returns how far into the past this process makes the server keep rows. */
  public long pinAgeNanos() {
    Era current = era;
    long leased = leases.leasedFrom();
    return current == null || leased == 0 ? 0 : now() - current.lastNewestAt(leased);
  }

  /** Returns a token that covers all that this process has committed or seen. */
  public Token token() {
    Era current = era;
    return current == null || current.head().askedAtNanos() < newPinSinceNanos.get()
        ? Token.UNKNOWN
        : new Token(current.id(), Math.max(current.required(), current.head().pin()));
  }

  /** Returns the time before which this process may have committed without a token. */
  public long newPinSinceNanos() {
    return newPinSinceNanos.get();
  }

  /** Makes the next read take a new pin, since something may have committed unseen. */
  private void requireNewPin() {
    newPinSinceNanos.accumulateAndGet(now(), Math::max);
  }

  /** Starts the feed, or wakes it if it is idle. Returns whether it had to be started. */
  private synchronized boolean markUsed() {
    boolean wasStopped = !host.feeds().contains(this);
    start();
    used = true;
    if (idle) {
      newPinSinceNanos.accumulateAndGet(now() - 2 * POLL_NANOS, Math::max);
      LockSupport.unpark(thread);
    }
    return wasStopped;
  }

  /**
   * Blocks until the need is met, a poll sent since the given time is in, the feed has failed, or
   * the deadline has passed.
   */
  private void await(BooleanSupplier met, long polledSinceNanos, long deadlineNanos) {
    // An interrupted virtual thread would close the feed's socket by using it.
    if (problem != null || Thread.currentThread().isInterrupted()) {
      return;
    }
    if (stopsWhenUnused && !used) {
      // A transaction can pause for longer than its feed stays open.
      markUsed();
    }
    lock.lock();
    try {
      while (!closed
          && problem == null
          && !met.getAsBoolean()
          && polledAtNanos < polledSinceNanos
          && now() < deadlineNanos) {
        boolean isReady = source.isReady();
        if (isReady && !isPolling) {
          takeTurn(this::poll);
        } else {
          if (!isReady) {
            LockSupport.unpark(thread);
          }
          polled.awaitNanos(deadlineNanos - now());
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } finally {
      lock.unlock();
    }
  }

  /** Uses the source. The caller holds the lock, and has seen that nobody else is using it. */
  private void takeTurn(Runnable use) {
    isPolling = true;
    lock.unlock();
    try {
      use.run();
    } finally {
      lock.lock();
      isPolling = false;
      polled.signalAll();
    }
  }

  /** Does one round of the thread's work, and returns how long to pause before the next. */
  public long tend() {
    if (used || !leases.isIdle()) {
      usedAtNanos = now();
    }
    idle = now() - usedAtNanos > idleAfterNanos;
    used = false;

    pollUnlessJustDone(pauseNanos());
    Era current = era;
    long appended = current == null ? 0 : current.log().appended();
    isInBurst = appended - appendedAtLastRound > BURST_CHANGES;
    appendedAtLastRound = appended;

    UnavailableException failure = problem;
    if (failure != null) {
      whileDown.run();
      return failure.isRefusal() ? IDLE_POLL_NANOS : RETRY_NANOS;
    }
    return current != null && upkeep.test(current) ? POLL_NANOS / 4 : pauseNanos();
  }

  private long pauseNanos() {
    return idle && !isInBurst ? IDLE_POLL_NANOS : Math.max(POLL_NANOS, source.pauseNanos());
  }

  private void follow(@Nullable Thread previous) {
    awaitEnd(previous);
    while (!closed && !stopIfUnused()) {
      LockSupport.parkNanos(tendAndSurviveErrors());
    }
    lock.lock();
    try {
      while (isPolling) {
        polled.awaitUninterruptibly();
      }
      takeTurn(
          () -> {
            source.close();
            leases.afterPoll(0);
          });
    } finally {
      lock.unlock();
    }
  }

  private synchronized boolean stopIfUnused() {
    return (stopsWhenUnused || source.stopsWhenIdle())
        && !used
        && now() - usedAtNanos > (stopsWhenUnused ? stopAfterNanos : STOP_WHEN_IDLE_NANOS)
        && (!evictions.hasUnsent() || isRefused())
        && host.feeds().remove(this);
  }

  private static void awaitEnd(@Nullable Thread follower) {
    try {
      if (follower != null) {
        follower.join(TimeUnit.NANOSECONDS.toMillis(FIRST_CONNECTION_NANOS));
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  /** Only this thread can reconnect, so it must outlive a moment without memory. */
  private long tendAndSurviveErrors() {
    try {
      return tend();
    } catch (RuntimeException | OutOfMemoryError e) {
      requireNewPin();
      try {
        LOG.log(Level.ERROR, "TxCache's feed has met an error, and goes on", e);
      } catch (OutOfMemoryError ignored) {
        // The next round matters more.
      }
      return IDLE_POLL_NANOS;
    }
  }

  private void pollUnlessJustDone(long intervalNanos) {
    UnavailableException failure = null;
    try {
      source.prepare();
    } catch (UnavailableException e) {
      failure = e;
    } catch (RuntimeException e) {
      failure = new UnavailableException("the feed could not connect: " + e, e);
    }

    lock.lock();
    try {
      if (isPolling) {
        return;
      } else if (failure != null) {
        fail(failure);
        polled.signalAll();
      } else if (problem != null
          || !source.isReady()
          || polledAtNanos < now() - intervalNanos / 2) {
        takeTurn(this::poll);
      }
    } finally {
      lock.unlock();
    }
  }

  private void poll() {
    Era current = era;
    long beganAt = now();
    try {
      // Without an era the extension may be missing, which only a poll finds out quietly.
      PendingEvictions.Batch unsent = current == null ? null : evictions.unsent();
      if (unsent != null && source.commitEvictions(unsent.changes())) {
        evictions.onSent(unsent, now());
      }
      long askedAt = now();
      Poll poll =
          current == null
              ? source.poll(0, 0, 0)
              : source.poll(
                  current.id(), current.head().pin(), leases.beforePoll(current, askedAt));
      if (current == null || current.id() != poll.era()) {
        // Those who still hold the old era must find its head too old.
        newPinSinceNanos.accumulateAndGet(askedAt, Math::max);
        leases.afterPoll(0);
        if (terms.readsHistory) {
          poll = source.poll(poll.era(), PinSource.HISTORY, 0);
        }
        Era begun = new Era(poll, terms.logCapacity, askedAt, now());
        era = begun;
        evictions.release(begun.head());
      } else {
        current.recordPin(poll.pin(), skipIfStuck(poll), askedAt);
        current.recordClock(poll.common(), askedAt, now());
        leases.afterPoll(poll.leasedFrom());
        evictions.release(current.head());
      }
      if (current != null) {
        sentThroughNanos = beganAt;
      }
      if (poll.changes().through() == poll.pin()) {
        polledAtNanos = askedAt;
      }
      if (problem != null) {
        problem = null;
        LOG.log(Level.INFO, "TxCache is caching{0} again", subject);
      }
    } catch (UnavailableException e) {
      fail(e);
    } catch (RuntimeException e) {
      fail(new UnavailableException("the feed failed: " + e, e));
    }
  }

  /** One pin can have more changes than a reply holds; then it counts as a gap. */
  private static Changes skipIfStuck(Poll poll) {
    Changes changes = poll.changes();
    return changes.through() == changes.from()
        ? new Changes(poll.pin(), poll.pin(), new long[0])
        : changes;
  }

  private void fail(UnavailableException failure) {
    UnavailableException before = problem;
    requireNewPin();
    leases.afterPoll(0);
    if (failure.isRefusal()) {
      era = null;
    }
    problem = failure;

    boolean isNews =
        before == null
            || (failure.isRefusal() && !String.valueOf(before).equals(String.valueOf(failure)));
    if (isNews && !closed) {
      LOG.log(Level.WARNING, "TxCache is not caching{0}: {1}", subject, failure.getMessage());
    }
  }

  @Override
  public void close() {
    synchronized (this) {
      closed = true;
      host.feeds().remove(this);
    }
    LockSupport.unpark(thread);
    awaitEnd(thread);
    requireNewPin();
    era = null;
  }
}
