package dev.txcache.spring.internal.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Reason;
import dev.txcache.spring.internal.mapping.MethodTraits;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionDefinition;

/**
 * One place that caches: a bean's {@code @Cacheable} operation, or a cache that is used by hand.
 * Thread-safe.
 *
 * <p>Which data source it reads shows only when it runs. It remembers that, and once it has read
 * several, it does so for each key. A wrong guess is a miss.
 */
final class Site {
  private static final int MAX_REMEMBERED_KEYS = 10_000;

  final String name;
  final MethodTraits traits;

  /** Its own {@code @Transactional}, whose advice usually lies inside the cache's. */
  final @Nullable TransactionDefinition transaction;

  /** Itself, unless it stands for one key of another. */
  private final Site whole;

  private final Origin origin;
  private final String caches;
  private final Duration maxAge;
  private final Map<Engine, CachedFunction> callees;
  private volatile @Nullable CachedFunction current;
  private volatile @Nullable Engine firstRead;
  private volatile @Nullable Cache<Integer, Site> byKey;

  Site(
      String name,
      Origin origin,
      Set<String> caches,
      Duration maxAge,
      @Nullable TransactionDefinition transaction) {
    this.name = name;
    this.origin = origin;
    this.caches = String.join(",", caches);
    this.maxAge = maxAge;
    this.transaction = transaction;
    this.traits = new MethodTraits();
    this.callees = new ConcurrentHashMap<>();
    this.whole = this;
  }

  private Site(Site whole) {
    this.name = whole.name;
    this.origin = whole.origin;
    this.caches = whole.caches;
    this.maxAge = whole.maxAge;
    this.transaction = whole.transaction;
    this.traits = whole.traits;
    this.callees = whole.callees;
    this.current = whole.current;
    this.whole = whole;
  }

  boolean hasMaxAge() {
    return !maxAge.isZero();
  }

  boolean readsSeveralSources() {
    return byKey != null;
  }

  /** Returns it as it stands for the calls that have this hash of key and tenant. */
  Site forKey(int hash) {
    Cache<Integer, Site> known = byKey;
    return known == null ? this : known.get(hash, absent -> new Site(this));
  }

  /** Returns its function on the engine that it last read, or the open transaction's. */
  CachedFunction callee(Engine primary) {
    CachedFunction callee = current;
    if (callee == null) {
      Engine inTransaction = ThreadState.current().engineInTransaction();
      callee = moveTo(inTransaction == null ? primary : inTransaction);
    }
    return callee;
  }

  private CachedFunction moveTo(Engine engine) {
    CachedFunction callee = calleeOn(engine);
    current = callee;
    return callee;
  }

  CachedFunction calleeOn(Engine engine) {
    return callees.computeIfAbsent(engine, on -> on.newFunction(name, caches, maxAge, origin));
  }

  /** Learns which engine a run has read, if it has read at all. */
  void onRun(boolean hasRead) {
    CachedFunction callee = current;
    Engine stray = callee == null ? null : callee.takeOtherEngine();
    if (stray != null) {
      moveTo(stray);
      whole.onRead(stray);
    } else if (callee != null && hasRead && ThreadState.current().isInFrame()) {
      whole.onRead(callee.engine());
    }
  }

  private void onRead(Engine engine) {
    if (firstRead == null) {
      firstRead = engine;
    } else if (firstRead != engine && byKey == null) {
      byKey =
          Caffeine.newBuilder().maximumSize(MAX_REMEMBERED_KEYS).executor(Runnable::run).build();
    }
  }

  /** Returns whether it is known to have an entry under the key, without using a connection. */
  boolean holds(@Nullable Object[] key) {
    CachedFunction callee = current;
    return callee != null && callee.engine().quickHit(callee, key) != null;
  }

  /** Without a frame it cannot pass its maximum age outwards, so the calls around it are lost. */
  void runsWithoutFrame() {
    if (hasMaxAge()) {
      ThreadState.current().markUncacheable(Reason.NESTED_MAX_AGE);
    }
  }
}
