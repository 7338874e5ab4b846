package dev.txcache.spring.internal.cache;

import dev.txcache.spring.internal.cache.CachedCall.Route;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/**
 * Finds the fixed route of a singleton's method by identity, which spares a hit the hashing of a
 * {@link Method}. Thread-safe: a slot is immutable, and one that is overwritten is looked up again.
 */
final class RecentRoutes {
  private static final int SLOTS = 1024;

  private record Slot(Method method, Object target, Route route) {}

  private final @Nullable Slot[] slots = new Slot[SLOTS];

  @SuppressWarnings("ReferenceEquality") // a proxy passes the same Method each time
  @Nullable Route get(Method method, Object target) {
    Slot slot = slots[index(method, target)];
    return slot != null && slot.method == method && slot.target == target ? slot.route : null;
  }

  void put(Method method, Object target, Route route) {
    slots[index(method, target)] = new Slot(method, target, route);
  }

  private static int index(Method method, Object target) {
    return (System.identityHashCode(method) ^ System.identityHashCode(target)) & (SLOTS - 1);
  }
}
