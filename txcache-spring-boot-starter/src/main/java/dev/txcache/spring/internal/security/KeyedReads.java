package dev.txcache.spring.internal.security;

import dev.txcache.internal.call.ThreadState;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Marks code whose whole outcome is already in the key, such as a resolver that takes the tenant
 * from the security context. Its reads of that context do not tie an entry to one user.
 */
public final class KeyedReads {
  private static final ThreadLocal<Boolean> ACTIVE = ThreadLocal.withInitial(() -> false);

  private KeyedReads() {}

  public static <T extends @Nullable Object> T during(Supplier<T> code) {
    if (!ThreadState.current().isInFrame() || ACTIVE.get()) {
      return code.get();
    }
    ACTIVE.set(true);
    try {
      return code.get();
    } finally {
      ACTIVE.set(false);
    }
  }

  static boolean isActive() {
    return ACTIVE.get();
  }

  /** Call when the marked code calls a cacheable method, whose own key lacks that outcome. */
  static void end() {
    ACTIVE.set(false);
  }
}
