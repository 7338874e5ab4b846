package dev.txcache.spring.internal.cache;


import dev.txcache.internal.call.Callee;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Origin;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.log.Tags;
import dev.txcache.spring.internal.mapping.MethodTraits;
import java.time.Duration;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionDefinition;

/** One place that caches: a {@code @Cacheable} operation, or a cache that is used by hand. */
final class Site {
  final String name;
  final Set<String> caches;
  final MethodTraits traits = new MethodTraits();

  /** Its own {@code @Transactional}, whose advice usually lies inside the cache's. */
  final @Nullable TransactionDefinition transaction;

  private final Origin origin;
  private final Duration maxAge;
  private final Map<Engine, Callee> callees = new ConcurrentHashMap<>();
  private volatile @Nullable Callee current;

  Site(
      String name,
      Origin origin,
      Set<String> caches,
      Duration maxAge,
      @Nullable TransactionDefinition transaction) {
    this.name = name;
    this.origin = origin;
    this.caches = caches;
    this.maxAge = maxAge;
    this.transaction = transaction;
  }

  /**
   * Returns its function on the engine that it reads from. Which that is shows only when it runs,
   * so the first guess is that of the open transaction, or else the primary one.
   */
  Callee callee(Engine primary) {
    Callee callee = current;
    Engine engine =
        callee == null ? ThreadState.current().engineInTransaction() : callee.takeStray();
    if (callee == null || engine != null) {
      callee =
          callees.computeIfAbsent(
              engine == null ? primary : engine,
              on -> on.callee(name, String.join(",", caches), maxAge, origin));
      current = callee;
    }
    return callee;
  }

  /** Takes in that it runs without a frame, and so cannot pass its maximum age outwards. */
  void runsWithoutFrame() {
    if (!maxAge.isZero()) {
      ThreadState.current().spoil("calls a method that has a maximum age, and ran uncached");
    }
  }

  /** Returns the tags by which the entry under one of Spring's keys is evicted. */
  long[] evictionTags(@Nullable Object key) {
    byte[] encoded = NamedCache.encode(key);
    TagSet tags = new TagSet();
    for (String cache : caches) {
      tags.addAll(Tags.ofEntry(cache, encoded));
    }
    return tags.toArray();
  }
}
