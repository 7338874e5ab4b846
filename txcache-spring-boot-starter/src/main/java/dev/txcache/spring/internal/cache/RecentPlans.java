package dev.txcache.spring.internal.cache;

import dev.txcache.spring.internal.cache.CachedCall.Plan;
import java.lang.reflect.Method;
import org.jspecify.annotations.Nullable;

/**
 * Finds the fixed plan of a singleton's method by identity, which spares a hit the hashing of a
 * {@link Method}. Thread-safe: a slot is immutable, and the interceptor refills an overwritten one.
 */
final class RecentPlans {
  private static final int SLOTS = 1024;

  private record Slot(Method method, Object target, Plan plan) {}

  private final @Nullable Slot[] slots = new Slot[SLOTS];

  @SuppressWarnings("ReferenceEquality") // a proxy passes the same Method each time
  @Nullable Plan get(Method method, Object target) {
    Slot slot = slots[index(method, target)];
    return slot != null && slot.method == method && slot.target == target ? slot.plan : null;
  }

  void put(Method method, Object target, Plan plan) {
    slots[index(method, target)] = new Slot(method, target, plan);
  }

  private static int index(Method method, Object target) {
    return (System.identityHashCode(method) ^ System.identityHashCode(target)) & (SLOTS - 1);
  }
}
