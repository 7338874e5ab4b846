package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.feed.PinSource;
import dev.txcache.internal.settings.Settings;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.NearCache;
import dev.txcache.internal.store.Versions;
import dev.txcache.internal.value.Codecs;
import dev.txcache.internal.value.Value;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Runs the cacheable calls of one data source. Thread-safe. */
public final class Engine implements AutoCloseable {
  private static final int MAX_ATTEMPTS = 4;

  /** Past this many names, functions are counted together. */
  private static final int MAX_FUNCTIONS = 4096;

  private static final long CLOCK_ORIGIN = System.nanoTime();

  final LongSupplier clock;
  final NearCache cache;
  final Loads loads;
  final Evictor evictor;
  final Codecs codecs;

  /** Null without a shared tier. */
  final @Nullable Sharing sharing;

  /**
   * Lets a transaction mix any hits that are fresh enough, to measure what consistency costs. It
   * has no setter: the harness sets it by reflection, before the first call.
   */
  boolean ignoresConsistency;

  /** Null until the application says how. */
  volatile @Nullable Supplier<@Nullable Object> callerIdentity;

  private final Feed feed;
  private final int maxLogCapacity;
  private final long subscriber;
  private final Connections pool;
  private final Supplier<Map<String, String>> tenant;
  private final double verifiedShare;
  private final Map<List<String>, Counters> counters = new ConcurrentHashMap<>();
  private final List<Runnable> watchers = new CopyOnWriteArrayList<>();
  private final List<Consumer<Era>> upkeepers = new CopyOnWriteArrayList<>();

  public Engine(PinSource source, long subscriber, Connections pool, Settings settings) {
    this(source, subscriber, pool, settings, Surroundings.real(settings));
  }

  Engine(
      PinSource source, long subscriber, Connections pool, Settings settings, Surroundings around) {
    this.clock = around.host().clock();
    this.cache = new NearCache(settings.maxBytes, around.budget());
    this.maxLogCapacity = around.logCapacity();
    this.feed =
        new Feed(
            source,
            around.host(),
            new Feed.Terms(
                settings.maxLag,
                settings.pinRetention,
                cache.logCapacity(maxLogCapacity),
                settings.sharedUrl != null),
            this::upkeep);
    this.subscriber = subscriber;
    this.pool = pool;
    this.loads = new Loads(clock);
    this.evictor = new Evictor(feed, pool, around.background().apply("txcache-evict", 1));
    this.codecs = new Codecs(settings.codecs);
    this.tenant = settings.tenant;
    this.verifiedShare = settings.verifiedShare;
    this.sharing = settings.sharedUrl == null ? null : new Sharing(this, settings.tier(), around);
  }

  private boolean upkeep(Era era) {
    era.log().resize(cache.logCapacity(maxLogCapacity));
    if (sharing != null) {
      sharing.upkeep(era);
    }
    upkeepers.forEach(upkeeper -> upkeeper.accept(era));
    return cache.sweep(era);
  }

  /** Has the listener run on the feed's thread, after each of its polls. */
  public void onUpkeep(Consumer<Era> listener) {
    upkeepers.add(listener);
  }

  /** Connects in the background, so that the first call need not wait for that. */
  public void start() {
    feed.start();
    if (sharing != null) {
      sharing.start();
    }
  }

  public boolean hasSharedTier() {
    return sharing != null;
  }

  /** Returns what is wrong with the shared tier, if there is one. */
  public List<String> sharedProblems() {
    return sharing == null ? List.of() : sharing.problems();
  }

  /** The clock of every engine. */
  static long now() {
    return System.nanoTime() - CLOCK_ORIGIN;
  }

  public Feed feed() {
    return feed;
  }

  public long subscriber() {
    return subscriber;
  }

  public Codecs codecs() {
    return codecs;
  }

  public long bytes() {
    return cache.bytes();
  }

  public Collection<Counters> counters() {
    return List.copyOf(counters.values());
  }

  /** Has the watcher run whenever the counters gain a function or a reason. */
  public void watchCounters(Runnable watcher) {
    watchers.add(watcher);
  }

  /** Makes a function with entries of its own. A maximum age of zero is none. */
  public CachedFunction callee(String function, String cacheName, Duration maxAge, Origin origin) {
    List<String> name = List.of(function, cacheName);
    if (counters.size() >= MAX_FUNCTIONS && !counters.containsKey(name)) {
      name = List.of("others", "others");
    }
    Runnable notify = () -> watchers.forEach(Runnable::run);
    Counters counted =
        counters.computeIfAbsent(name, key -> new Counters(key.get(0), key.get(1), notify));
    notify.run();
    return new CachedFunction(
        this,
        counted,
        maxAge.toNanos(),
        sharing == null ? null : sharing.name(origin, maxAge.toNanos()));
  }

  /** Begins the transaction of a read-only connection. */
  public ReadTransaction begin(ThreadState thread, boolean repeatableRead) {
    return new ReadTransaction(this, thread, false, repeatableRead);
  }

  /** Returns whether this thread has a transaction open on one of the engine's connections. */
  public boolean seesTransaction() {
    Session session = ThreadState.current().sessionFor(this);
    return session != null && session.inTransaction();
  }

  /** Returns this thread's {@linkplain Connections#login login}. */
  public @Nullable String login(@Nullable String route) throws SQLException {
    return pool.login(ThreadState.current().sessionFor(this), route);
  }

  /** Returns the function's result for these arguments, from the cache or from its body. */
  public <E extends Throwable> @Nullable Object call(
      CachedFunction callee, @Nullable Object[] arguments, Body<E> body) throws E {
    Value hit = quickHit(callee, arguments);
    return hit == null ? callInFull(callee, arguments, body) : hit.get();
  }

  /**
   * Answers the commonest call, and allocates nothing: one that is the whole of its transaction,
   * and whose result is valid at a pin that is known to be fresh. Null leaves it to {@link
   * #callInFull}.
   */
  public @Nullable Value quickHit(CachedFunction callee, @Nullable Object[] arguments) {
    ThreadState thread = ThreadState.current();
    long scope = pool.knownScope();
    long bound = thread.stalenessNanos;
    if (thread.frame != null
        || thread.token != null
        || bound == 0
        || thread.sessionFor(this) != null
        || scope == 0
        || callee.writes
        || verifiedShare > 0
        || mayHaveTenant()) {
      return null;
    }
    Era era = feed.era();
    if (era == null) {
      return null;
    }
    Versions versions =
        cache.get(thread.probe, era.id(), Call.keyScope(pool, scope), callee, arguments);
    // Both are read after the entry, and the second before the head.
    if (versions == null
        || versions.newest().isClosed()
        || callee.returnsEntities
        || !feed.evictions().isEmpty()) {
      return null;
    }
    long now = feed.now();
    Era.Head head =
        feed.knownHead(
            era,
            now,
            bound == ThreadState.UNSTATED ? thread.exactSinceNanos() : now - bound,
            era.required());
    Entry entry = head == null ? null : versions.find(era.log(), head.pin(), head.pin(), clock);
    if (entry == null) {
      return null;
    }
    callee.counters.nearHits.increment();
    callee.counters.savedNanos.add(entry.loadNanos());
    thread.countRead();
    thread.observed(callee, null, null);
    return entry.value();
  }

  private boolean mayHaveTenant() {
    try {
      return !tenant.get().isEmpty();
    } catch (RuntimeException e) {
      return true;
    }
  }

  /** Makes a call that has had no {@link #quickHit}. */
  public <E extends Throwable> @Nullable Object callInFull(
      CachedFunction callee, @Nullable Object[] arguments, Body<E> body) throws E {
    ThreadState thread = ThreadState.current();
    Session session = thread.sessionFor(this);
    ReadTransaction transaction = thread.enclosing(this);
    if (session != null && session.inTransaction()) {
      transaction = session.transaction(thread);
      if (transaction == null) {
        return bypass(callee, Reasons.READ_WRITE, body);
      }
    }
    Connections connections = session == null ? pool : session;
    if (session != null && pool.knownScope() == 0 && !thread.holdsConnection()) {
      learnScope();
    }
    if (transaction != null) {
      return new Call<>(transaction, thread, callee, body).run(connections, arguments);
    }

    for (int attempt = 0; attempt < MAX_ATTEMPTS && !callee.writes; attempt++) {
      ReadTransaction own = new ReadTransaction(this, thread, true, false);
      try {
        Object result = new Call<>(own, thread, callee, body).run(connections, arguments);
        if (!own.shouldRunAgain()) {
          return result;
        }
      } catch (Throwable e) {
        if (!own.shouldRunAgain() || e instanceof Error) {
          throw e;
        }
      } finally {
        own.end();
        if (own.tookSeveralSteps() && !callee.runsSeveral) {
          callee.runsSeveral = true;
        }
        if (own.hasTriedToWrite()) {
          callee.writes = true;
          callee.explain(Reasons.WRITES);
        }
      }
    }
    return bypass(callee, callee.writes ? Reasons.WRITES : Reasons.UNSTEADY, body);
  }

  /** A session that borrowed for this would keep its connection, and so could wait for no load. */
  private void learnScope() {
    if (feed.era() != null) {
      Call.scopeOrZero(pool);
    }
  }

  /** Runs a call that must neither read nor fill the cache. */
  public <E extends Throwable> @Nullable Object bypass(
      CachedFunction callee, String reason, Body<E> body) throws E {
    callee.bypassed(reason, ThreadState.current());
    return body.run();
  }

  /**
   * Ends the entries that match, in every process. It never fails: an eviction holds here as soon
   * as it is due, and is kept until the database can pass it on.
   *
   * @param immediately if not, it is due when this thread's open transaction commits
   */
  public void evict(long[] changes, boolean immediately) {
    ThreadState thread = ThreadState.current();
    // A hit would skip it.
    thread.markUncacheable(Reasons.EVICTS);
    Session session = immediately ? null : thread.sessionFor(this);
    if (session != null && session.inTransaction()) {
      session.evict(changes);
    } else {
      evictor.evict(changes);
      if (feed.knownEra() != null) {
        thread.announce(feed.token());
      }
    }
  }

  /**
   * Sets what tells callers apart, for results that have {@linkplain ThreadState#onCallerRead read
   * that}. What the supplier returns must be fit for a key.
   */
  public void identifyCallersBy(Supplier<@Nullable Object> identity) {
    callerIdentity = identity;
  }

  /** Returns a copy, in order of name. */
  Map<String, String> tenant() {
    Map<String, String> declared = tenant.get();
    return declared.isEmpty() ? Map.of() : new TreeMap<>(declared);
  }

  public boolean isShadow() {
    return verifiedShare == 1;
  }

  boolean drawsVerification() {
    return verifiedShare > 0 && ThreadLocalRandom.current().nextDouble() < verifiedShare;
  }

  @Override
  public void close() {
    evictor.close();
    feed.close();
    if (sharing != null) {
      sharing.close();
    }
    cache.close();
  }
}
