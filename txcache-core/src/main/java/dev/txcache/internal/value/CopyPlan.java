package dev.txcache.internal.value;

import java.lang.reflect.Field;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Creates copies of one mutable object of a cached result.
 *
 * <p>A plan keeps the object's <em>parts</em>: its field values or elements. Each part is either
 * deeply immutable, and shared by all copies, or another plan. A plan does not change once {@link
 * CopyPlanner} has finished, so any number of threads may copy from it.
 */
abstract class CopyPlan {
  /** The object's index in {@code shared} if the result refers to it more than once, or else -1. */
  int sharedSlot = -1;

  /** Whether the object is part of a reference cycle, or refers to one. */
  boolean isCyclic;

  /** Returns a plan that copies the parts first, and then passes the copies to {@code build}. */
  static CopyPlan fromParts(@Nullable Object[] parts, Function<@Nullable Object[], Object> build) {
    return new FromParts(parts, build);
  }

  static boolean anyIn(@Nullable Object[] parts) {
    for (Object part : parts) {
      if (part instanceof CopyPlan) {
        return true;
      }
    }
    return false;
  }

  /** Returns a copy, reusing the one in {@code shared} if this result's copy already has one. */
  final Object copy(@Nullable Object[] shared) {
    Object copy = sharedSlot < 0 ? null : shared[sharedSlot];
    return copy == null ? newCopy(shared) : copy;
  }

  abstract Object newCopy(@Nullable Object[] shared);

  final Object remember(Object copy, @Nullable Object[] shared) {
    if (sharedSlot >= 0) {
      shared[sharedSlot] = copy;
    }
    return copy;
  }

  private static final class FromParts extends CopyPlan {
    private final @Nullable Object[] parts;
    private final boolean hasMutableParts;

    /** Must neither keep nor alter the array that it receives. */
    private final Function<@Nullable Object[], Object> build;

    FromParts(@Nullable Object[] parts, Function<@Nullable Object[], Object> build) {
      this.parts = parts;
      this.hasMutableParts = anyIn(parts);
      this.build = build;
    }

    @Override
    Object newCopy(@Nullable Object[] shared) {
      @Nullable Object[] copies = hasMutableParts ? parts.clone() : parts;
      for (int i = 0; hasMutableParts && i < copies.length; i++) {
        if (copies[i] instanceof CopyPlan plan) {
          copies[i] = plan.copy(shared);
        }
      }
      return remember(build.apply(copies), shared);
    }
  }

  /** Allocates the object before setting its fields, so that its parts can refer back to it. */
  static final class ByFields extends CopyPlan {
    final @Nullable Object[] parts;

    private final Class<?> type;
    private final List<Field> fields;

    ByFields(Class<?> type, List<Field> fields) {
      this.type = type;
      this.fields = fields;
      this.parts = new Object[fields.size()];
      // Any object that refers to this plan while it is unfinished is in a cycle with it.
      this.isCyclic = true;
    }

    @Override
    Object newCopy(@Nullable Object[] shared) {
      Object copy = remember(Instantiator.allocate(type), shared);
      // Cyclic fields are set last, since a set in the cycle may hash this object by its others.
      for (int i = 0; i < parts.length; i++) {
        if (!(parts[i] instanceof CopyPlan plan)) {
          ClassInfo.write(fields.get(i), copy, parts[i]);
        } else if (!plan.isCyclic) {
          ClassInfo.write(fields.get(i), copy, plan.copy(shared));
        }
      }
      for (int i = 0; isCyclic && i < parts.length; i++) {
        if (parts[i] instanceof CopyPlan plan && plan.isCyclic) {
          ClassInfo.write(fields.get(i), copy, plan.copy(shared));
        }
      }
      return copy;
    }
  }
}
