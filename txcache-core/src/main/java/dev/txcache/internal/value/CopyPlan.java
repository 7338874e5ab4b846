package dev.txcache.internal.value;

import java.lang.reflect.Field;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes copies of one mutable object from its parts, each of which is immutable or a mold. */
abstract class CopyPlan {
  /** Set if the value refers to this object twice, so that each copy does too. */
  int sharedAs = -1;

  /** Set if it is part of a cycle, or refers to one. */
  boolean isCyclic;

  /** Returns a mold for an object that is made from its finished parts. */
  static CopyPlan built(@Nullable Object[] parts, Function<@Nullable Object[], Object> build) {
    return new Built(parts, build);
  }

  static boolean anyIn(@Nullable Object[] parts) {
    for (Object part : parts) {
      if (part instanceof CopyPlan) {
        return true;
      }
    }
    return false;
  }

  final Object cast(@Nullable Object[] shared) {
    Object made = sharedAs < 0 ? null : shared[sharedAs];
    return made == null ? make(shared) : made;
  }

  abstract Object make(@Nullable Object[] shared);

  final Object remember(Object made, @Nullable Object[] shared) {
    if (sharedAs >= 0) {
      shared[sharedAs] = made;
    }
    return made;
  }

  private static final class Built extends CopyPlan {
    private final @Nullable Object[] parts;
    private final boolean hasMolds;

    /** It must neither keep nor alter the array that it is given. */
    private final Function<@Nullable Object[], Object> build;

    Built(@Nullable Object[] parts, Function<@Nullable Object[], Object> build) {
      this.parts = parts;
      this.hasMolds = anyIn(parts);
      this.build = build;
    }

    @Override
    Object make(@Nullable Object[] shared) {
      @Nullable Object[] cast = hasMolds ? parts.clone() : parts;
      for (int i = 0; hasMolds && i < cast.length; i++) {
        if (cast[i] instanceof CopyPlan mold) {
          cast[i] = mold.cast(shared);
        }
      }
      return remember(build.apply(cast), shared);
    }
  }

  /** An object that exists before its fields are set, so that its parts can refer back to it. */
  static final class Filled extends CopyPlan {
    final @Nullable Object[] parts;

    private final Class<?> type;
    private final List<Field> fields;

    Filled(Class<?> type, List<Field> fields) {
      this.type = type;
      this.fields = fields;
      this.parts = new Object[fields.size()];
      // Whatever meets it before it is finished is in a cycle with it.
      this.isCyclic = true;
    }

    @Override
    Object make(@Nullable Object[] shared) {
      Object copy = remember(Instances.blank(type), shared);
      // Cycles come last, since a set in one may hash this object by its other fields.
      for (int i = 0; i < parts.length; i++) {
        if (!(parts[i] instanceof CopyPlan mold)) {
          Shape.write(fields.get(i), copy, parts[i]);
        } else if (!mold.isCyclic) {
          Shape.write(fields.get(i), copy, mold.cast(shared));
        }
      }
      for (int i = 0; isCyclic && i < parts.length; i++) {
        if (parts[i] instanceof CopyPlan mold && mold.isCyclic) {
          Shape.write(fields.get(i), copy, mold.cast(shared));
        }
      }
      return copy;
    }
  }
}
