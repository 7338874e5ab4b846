package dev.txcache.internal.call;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.store.Entry;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.store.Versions;
import dev.txcache.internal.value.ArgumentEncoder;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * One cacheable call in one transaction. {@link #lookUp} has its steps: look up, wait, load, store.
 * Not thread-safe.
 */
final class Call<E extends Throwable> {
  private static final long[] NO_TAGS = {};

  final ReadTransaction transaction;
  final ThreadState thread;
  final CachedFunction function;
  final Body<E> body;
  Map<String, String> tenant = Map.of();
  long scope;

  /** Null if the call runs uncached. */
  @Nullable CallKeys keys;

  private final Engine engine;

  Call(ReadTransaction transaction, ThreadState thread, CachedFunction function, Body<E> body) {
    this.transaction = transaction;
    this.engine = transaction.engine;
    this.thread = thread;
    this.function = function;
    this.body = body;
  }

  /** Makes the call's key and looks it up. A call that can have no key runs uncached. */
  @Nullable Object run(Connections connections, @Nullable Object[] arguments) throws E {
    if (thread.frame != null) {
      transaction.countStep();
    }
    scope = transaction.beginCall(thread) == null ? 0 : connections.askScope(thread);
    // Asking for the scope can enter a pin, and so show that the era has ended.
    Era era = transaction.beginCall(thread);
    if (era == null || scope == 0) {
      return runUncached(era == null ? transaction.whyNoPins() : connections.whyNoScope());
    }
    Key key;
    try {
      tenant = engine.tenant();
      byte[] encoded = ArgumentEncoder.encode(tenant, arguments);
      key = new Key(era.id(), connections.keyScope(scope), function, encoded);
    } catch (UnfitException e) {
      return logAndRunUncached(Reason.UNFIT_ARGUMENT.with(e.getMessage()));
    } catch (RuntimeException e) {
      Explanation why = Reason.NO_TENANT.with(e.getClass().getName());
      thread.markUncacheable(why);
      return logAndRunUncached(why);
    }
    if (thread.frame != null && !thread.frame.tenant.equals(tenant)) {
      thread.markUncacheable(Reason.CHANGES_TENANT);
    }
    keys = new CallKeys(function, key);
    try (Lookup lookup = new Lookup(this, era, keys, key)) {
      return lookUp(lookup, era);
    }
  }

  private @Nullable Object lookUp(Lookup lookup, Era era) throws E {
    Entry entry = lookup.findInNearCache();
    while (entry == null && lookup.awaitOrRegisterLoad()) {
      entry = lookup.findInNearCache();
    }
    if (entry == null) {
      entry = lookup.findInSharedTier();
    }
    if (entry != null) {
      return serve(lookup, entry);
    }
    if (lookup.isFutile()) {
      transaction.betOnOneStatement(function);
      return runUncached(Reason.KNOWN_UNCACHEABLE);
    }
    lookup.countMiss();
    return loadAndStore(lookup, era);
  }

  private @Nullable Object serve(Lookup lookup, Entry entry) throws E {
    lookup.onEntryReady();
    function.onHit(entry, thread);
    if (!requireNonNull(keys).isCommon(lookup.key())) {
      thread.onCallerRead();
    }
    if (!lookup.isWholeTransaction) {
      transaction.onRead(thread, scope, entry.tags(), entry.expiresAtNanos());
    }
    return lookup.verifiesHit ? verify(lookup.key(), entry) : entry.value().get();
  }

  private @Nullable Object loadAndStore(Lookup lookup, Era era) throws E {
    long startNanos = engine.feed().now();
    long startPin = engine.evictor.awaitStartPin(era, startNanos, function.maxAgeNanos > 0);
    Frame frame = new Frame(this, lookup.load());
    Object result = runIn(frame, body.evictionTags());
    if (transaction.retries.hasFailed() || !body.allowsStoring(result)) {
      return result;
    }
    Explanation why = whyNotStorable(frame);
    if (why == null) {
      why = store(era, frame, result, startPin, engine.feed().now() - startNanos);
    }
    if (why == null) {
      lookup.onEntryReady();
    } else {
      function.onNotStored(why);
    }
    return result;
  }

  private @Nullable Explanation whyNotStorable(Frame frame) {
    return frame.whyUncacheable() == null ? body.whyNotStored() : frame.whyUncacheable();
  }

  /** Stores a copy of the result, unless it has been evicted. Returns why it is unfit, if it is. */
  private @Nullable Explanation store(
      Era era, Frame frame, @Nullable Object result, long startPin, long loadNanos) {
    Value value;
    try {
      value = Value.of(result, engine.cache.maxEntryBytes(), engine.codecs);
    } catch (UnfitException e) {
      return Reason.UNFIT_RESULT.with(e.getMessage());
    }
    Entry.Result made = new Entry.Result(value, frame.tags(), frame.expiresAtNanos(), loadNanos);
    Entry entry = transaction.entryOf(made, frame, era, startPin);
    if (entry == null) {
      return Reason.NO_SNAPSHOT.with(SnapshotLostException.RESTART);
    }
    if (value.holdsEntity()) {
      function.returnsEntities = true;
    }
    if (!engine.evictor.confirmNotEvicted(entry, era, startPin)) {
      function.counters.count(function.counters.uncacheable, Reason.EVICTED);
      return null;
    }
    Key key = requireNonNull(keys).toStoreUnder(frame.hasReadCaller());
    Versions versions = engine.cache.get(key);
    if (versions != null && entry.expiresAtNanos() == Entry.NEVER) {
      Entry rival = versions.find(era.log(), entry.from(), entry.through(), engine.clock);
      if (rival != null && !rival.value().deepEquals(result, engine.codecs)) {
        function.onMismatch("in two loads");
      }
    }
    engine.cache.put(key, entry);
    function.onStored(entry.tags());
    if (engine.sharedTier != null) {
      engine.sharedTier.offer(function, era, key, entry);
    }
    return null;
  }

  /** Recomputes a hit. It has narrowed the range, so the body runs where the entry is valid. */
  private @Nullable Object verify(Key key, Entry entry) throws E {
    long commits = thread.commits();
    Frame frame = new Frame(this, null);
    Object result = runIn(frame, body.evictionTags());
    if (!transaction.usesPins()
        || thread.commits() != commits
        || transaction.retries.hasFailed()
        || entry.expiresAtNanos() != Entry.NEVER) {
      return result;
    }
    function.counters.verified.increment();
    if (!entry.value().deepEquals(result, engine.codecs)) {
      function.onMismatch("when a hit was recomputed");
      engine.cache.remove(key);
      Era era = transaction.beginCall(thread);
      // The shared tier deletes nothing, so its copy must be replaced.
      if (engine.sharedTier != null
          && era != null
          && whyNotStorable(frame) == null
          && body.allowsStoring(result)) {
        store(era, frame, result, era.head().pin(), entry.loadNanos());
      }
    }
    return result;
  }

  private @Nullable Object logAndRunUncached(Explanation why) throws E {
    function.logOnce(why);
    return runUncached(why);
  }

  /** A frame still gives the body its snapshot, and passes its tags to the calls around it. */
  private @Nullable Object runUncached(Explanation why) throws E {
    function.onBypass(why, thread);
    return runIn(new Frame(this, null), thread.frame == null ? NO_TAGS : body.evictionTags());
  }

  /** Runs the application's code. Its SQL finds the frame and the transaction on the thread. */
  private @Nullable Object runIn(Frame frame, long[] evictionTags) throws E {
    if (thread.holdsUnwrappedConnection()) {
      frame.markUncacheable(Reason.UNWRAPPED);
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
