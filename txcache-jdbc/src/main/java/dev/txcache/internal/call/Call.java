package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.PendingEvictions;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Miss;
import dev.txcache.internal.store.Versions;
import dev.txcache.internal.value.ArgumentEncoder;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import java.sql.SQLException;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** One cacheable call in one transaction: its lookup and, after a miss, its frame. */
final class Call<E extends Throwable> {
  private static final long[] NO_TAGS = {};

  final ReadTransaction transaction;
  final CachedFunction callee;
  final Body<E> body;
  Map<String, String> tenant = Map.of();
  long scope;

  /** Null if it runs uncached. */
  @Nullable CallKeys keys;

  private final Engine engine;
  private final ThreadState thread;
  private boolean isExact;

  /** Set once it has undertaken to find the result for all who wait. */
  private Loads.@Nullable Load load;

  Call(ReadTransaction transaction, ThreadState thread, CachedFunction callee, Body<E> body) {
    this.transaction = transaction;
    this.engine = transaction.engine;
    this.thread = thread;
    this.callee = callee;
    this.body = body;
  }

  @Nullable Object run(Connections connections, @Nullable Object[] arguments) throws E {
    if (thread.frame != null) {
      transaction.countStep();
    }
    scope = transaction.beginCall() == null ? 0 : scopeOrZero(connections);
    // Learning the scope can enter a pin, and so show that the era has ended.
    Era era = transaction.beginCall();
    if (era == null || scope == 0) {
      return runUncached(
          era == null
              ? transaction.whyNoPins()
              : Objects.requireNonNullElse(connections.whyNoScope(), Reasons.NO_SCOPE));
    }
    Key key;
    try {
      tenant = engine.tenant();
      key =
          new Key(
              era.id(),
              keyScope(connections, scope),
              callee,
              ArgumentEncoder.encode(tenant, arguments));
    } catch (UnfitException e) {
      return runExplained("has an argument that is unfit for a key: " + e.getMessage());
    } catch (RuntimeException e) {
      thread.markUncacheable(Reasons.NO_TENANT);
      return runExplained(Reasons.NO_TENANT + ": " + e.getClass().getName());
    }
    if (thread.frame != null && !thread.frame.tenant.equals(tenant)) {
      thread.markUncacheable("changes its tenant");
    }
    keys = new CallKeys(callee, key);
    try {
      return lookUp(era, keys);
    } finally {
      if (load != null) {
        load.fail();
      }
    }
  }

  private void requireExact() {
    isExact = true;
    transaction.requireExact();
  }

  /**
   * A caller that may change its scope must not get what was read on a connection that another had
   * set up.
   */
  static long keyScope(Connections connections, long scope) {
    return connections.scopeMayChange() ? ~scope : scope;
  }

  static long scopeOrZero(Connections connections) {
    try {
      return connections.scope();
    } catch (SQLException e) {
      // The body's own SQL will meet this error, and can report it in the caller's terms.
      return 0;
    }
  }

  private @Nullable Object lookUp(Era era, CallKeys keys) throws E {
    boolean verifies = body.canRecompute() && engine.drawsVerification();
    // A hit that is the whole of its transaction needs no pin to stay enterable.
    boolean isAlone = transaction.isOwn() && thread.frame == null && !verifies;
    boolean needsLease = !isAlone && !engine.ignoresConsistency;
    // What follows a hit that is not alone may load an entity, at the pin of that hit.
    if (body.mayReturnEntity() || (!isAlone && engine.codecs.hasEntityTypes())) {
      requireExact();
    }
    boolean settled = false;
    boolean acceptsEntities = true;
    Waiter waiter = new Waiter(engine.clock);

    while (true) {
      Key key = load == null ? keys.toLookUp(thread) : load.key();
      Versions versions = engine.cache.get(key);
      if (callee.returnsEntities) {
        settled &= isExact;
        requireExact();
        acceptsEntities = body.acceptsEntities();
        if (!acceptsEntities && (versions == null || versions.newest().value().holdsEntity())) {
          // No other caller's load could serve it either.
          return miss(era, key, null, Miss.COMPULSORY);
        }
      }
      boolean mayHit = versions != null && (settled || !transaction.rulesOut(versions));
      if (!settled && (mayHit || (load == null && engine.loads.running(key) != null))) {
        settled = transaction.settle(era, thread, needsLease);
        if (!settled) {
          return fillBypassed(era, Reasons.LATE_FEED);
        }
      }
      Entry entry =
          versions != null && mayHit
              ? transaction.take(versions, era, waiter.clock(), acceptsEntities)
              : null;
      if (entry != null) {
        callee.counters.nearHits.increment();
        return hit(key, entry, isAlone, verifies);
      }

      if (load != null || callee.isSeldomStored()) {
        Sharing sharing = engine.sharing;
        if (sharing == null || !sharing.serves(callee)) {
          return miss(era, key, versions, Miss.COMPULSORY);
        }
        if (settled || transaction.settle(era, thread, needsLease)) {
          return askTier(sharing, era, key, versions, isAlone, verifies);
        }
        return fillBypassed(era, Reasons.LATE_FEED);
      }
      Loads.Group others = engine.loads.running(key);
      if (others != null && !settled) {
        continue;
      }
      if (others == null || !waiter.await(others, transaction, thread)) {
        // One more look follows, since the last load may have ended after ours began.
        load = engine.loads.start(key, era, transaction, others);
      }
    }
  }

  /** The load is held meanwhile, so that one caller in this process asks for all. */
  private @Nullable Object askTier(
      Sharing sharing,
      Era era,
      Key key,
      @Nullable Versions versions,
      boolean isAlone,
      boolean verifies)
      throws E {
    Sharing.Found found =
        sharing.fetch(
            callee, era, key, transaction.oldestPin(), transaction.newestUsablePin(era.log()));
    Entry fetched = found.entry();
    if (fetched != null && fetched.value().holdsEntity()) {
      callee.returnsEntities = true;
      requireExact();
      if (!body.acceptsEntities()) {
        return miss(era, key, null, Miss.COMPULSORY);
      } else if (!transaction.settle(era, thread, !isAlone && !engine.ignoresConsistency)) {
        return fillBypassed(era, Reasons.LATE_FEED);
      }
    }
    Entry entry =
        fetched == null ? null : transaction.take(Versions.of(fetched), era, engine.clock, true);
    if (entry == null) {
      return miss(era, key, versions, found.miss());
    }
    engine.cache.put(key, entry);
    callee.stored(entry.tags());
    callee.counters.sharedHits.increment();
    return hit(key, entry, isAlone, verifies);
  }

  private @Nullable Object hit(Key key, Entry entry, boolean isAlone, boolean verifies) throws E {
    if (load != null) {
      load.finish();
    }
    callee.counters.savedNanos.add(entry.loadNanos());
    thread.countRead();
    thread.observed(callee, null, null);
    if (!requireNonNull(keys).isCommon(key)) {
      thread.onCallerRead();
    }
    if (!isAlone) {
      thread.read(transaction, scope, entry.tags(), entry.expiresAtNanos());
    }
    if (engine.ignoresConsistency && thread.frame != null) {
      thread.frame.hitsValidThrough = Math.min(thread.frame.hitsValidThrough, entry.through());
    }
    return verifies ? verify(key, entry) : entry.value().get();
  }

  /**
   * The hit has narrowed the transaction, so the body runs at a pin at which the entry is valid.
   */
  private @Nullable Object verify(Key key, Entry entry) throws E {
    long commits = thread.commits();
    Frame frame = new Frame(this, thread.frame, null);
    Object result = runIn(frame, body.evictionTags());
    if (transaction.wantsPin()
        && thread.commits() == commits
        && !transaction.hasFailed()
        && entry.expiresAtNanos() == Entry.NEVER) {
      callee.counters.verified.increment();
      if (!entry.value().deepEquals(result, engine.codecs)) {
        callee.mismatched("when a hit was recomputed");
        engine.cache.remove(key);
        Era era = transaction.beginCall();
        // The shared tier deletes nothing, so its copy must be replaced.
        if (engine.sharing != null
            && era != null
            && frame.obstacle() == null
            && body.whyNotStored() == null
            && body.allowsStoring(result)) {
          store(era, frame, result, era.head().pin(), entry.loadNanos());
        }
      }
    }
    return result;
  }

  private @Nullable Object miss(Era era, Key key, @Nullable Versions versions, Miss inTier)
      throws E {
    if (load == null
        && thread.frame == null
        && transaction.isOwn()
        && callee.isKnownUncacheable()) {
      if (!callee.runsSeveral) {
        transaction.expectOneStatement();
      }
      return runUncached(Reasons.KNOWN_UNCACHEABLE);
    }
    Miss kind =
        versions == null ? engine.cache.missOfAbsent(key) : transaction.missAmong(versions, era);
    kind = kind == Miss.COMPULSORY ? inTier : kind;
    callee.counters.missed(kind);
    thread.observed(callee, kind, null);
    if (versions != null && versions.newest().isClosed()) {
      Entry ended = versions.newest();
      callee.counters.invalidatedBy(era.log().culprit(ended.tags(), ended.through()));
    }
    return fill(era);
  }

  private @Nullable Object fillBypassed(Era era, String reason) throws E {
    callee.bypassed(reason, thread);
    return fill(era);
  }

  private @Nullable Object fill(Era era) throws E {
    long startNanos = engine.feed().now();
    PendingEvictions evictions = engine.feed().evictions();
    if (callee.maxAgeNanos > 0 || !evictions.isEmpty()) {
      // What this process has evicted before must not pass for having come during the fill.
      engine.feed().head(era, startNanos, evictions.sentAtNanos(), era.required());
    }
    long startPin = era.head().pin();
    Frame frame = new Frame(this, thread.frame, load);
    Object result = runIn(frame, body.evictionTags());
    if (transaction.hasFailed() || !body.allowsStoring(result)) {
      return result;
    }
    String obstacle = frame.obstacle() == null ? body.whyNotStored() : frame.obstacle();
    if (obstacle == null) {
      obstacle = store(era, frame, result, startPin, engine.feed().now() - startNanos);
    }
    if (obstacle != null) {
      callee.notStored(obstacle);
    } else if (load != null) {
      load.finish();
    }
    return result;
  }

  /** Returns why the result is unfit to store, or null if it was stored or has been evicted. */
  private @Nullable String store(
      Era era, Frame frame, @Nullable Object result, long startPin, long loadNanos) {
    Value value;
    try {
      value = Value.of(result, engine.cache.maxEntryBytes(), engine.codecs);
    } catch (UnfitException e) {
      return Reasons.UNFIT_RESULT + e.getMessage();
    }
    Entry.Result made = new Entry.Result(value, frame.tags(), frame.expiresAtNanos(), loadNanos);
    Entry entry = transaction.entryOf(made, era, startPin);
    if (entry == null) {
      return Reasons.NO_PIN + Reasons.RESTART;
    } else if (frame.hitsValidThrough < entry.through()) {
      entry = new Entry(made, frame.hitsValidThrough, frame.hitsValidThrough, era.log());
    }
    if (value.holdsEntity()) {
      callee.returnsEntities = true;
    }
    if (engine.evictor.hasOvertaken(entry, era, startPin)) {
      callee.counters.count(callee.counters.uncacheable, Reasons.EVICTED);
      return null;
    }
    Key key = requireNonNull(keys).toStoreUnder(frame.hasReadCaller());
    Versions versions = engine.ignoresConsistency ? null : engine.cache.get(key);
    if (versions != null && entry.expiresAtNanos() == Entry.NEVER) {
      Entry rival = versions.find(era.log(), entry.from(), entry.through(), engine.clock);
      if (rival != null && !rival.value().deepEquals(result, engine.codecs)) {
        callee.mismatched("in two loads");
      }
    }
    engine.cache.put(key, entry);
    callee.stored(entry.tags());
    if (engine.sharing != null) {
      engine.sharing.offer(callee, era, key, entry);
    }
    return null;
  }

  private @Nullable Object runExplained(String reason) throws E {
    callee.explain(reason);
    return runUncached(reason);
  }

  /** The frame still gives the call its snapshot, and its tags to the calls around it. */
  private @Nullable Object runUncached(String reason) throws E {
    callee.bypassed(reason, thread);
    return runIn(
        new Frame(this, thread.frame, null), thread.frame == null ? NO_TAGS : body.evictionTags());
  }

  private @Nullable Object runIn(Frame frame, long[] evictionTags) throws E {
    if (thread.holdsUnwrappedConnection()) {
      frame.markUncacheable(Reasons.UNWRAPPED);
    }
    thread.frame = frame;
    try {
      return body.run();
    } finally {
      thread.frame = frame.parent;
      frame.finish(evictionTags);
    }
  }
}
