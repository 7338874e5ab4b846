package dev.txcache.internal.value;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Makes copies of one mutable object from its parts, each of which is immutable or a mold. */
final class Mold {
  private final @Nullable Object[] parts;
  private final boolean hasMolds;
  private final Function<@Nullable Object[], Object> build;

  /** Set if the value refers to this object twice, so that each copy does too. */
  int sharedAs = -1;

  /** The builder must neither keep nor alter the array that it is given. */
  Mold(@Nullable Object[] parts, Function<@Nullable Object[], Object> build) {
    this.parts = parts;
    this.hasMolds = anyIn(parts);
    this.build = build;
  }

  static boolean anyIn(@Nullable Object[] parts) {
    for (Object part : parts) {
      if (part instanceof Mold) {
        return true;
      }
    }
    return false;
  }

  Object cast(@Nullable Object[] shared) {
    Object made = sharedAs < 0 ? null : shared[sharedAs];
    if (made != null) {
      return made;
    }
    @Nullable Object[] cast = hasMolds ? parts.clone() : parts;
    for (int i = 0; hasMolds && i < cast.length; i++) {
      if (cast[i] instanceof Mold mold) {
        cast[i] = mold.cast(shared);
      }
    }
    made = build.apply(cast);
    if (sharedAs >= 0) {
      shared[sharedAs] = made;
    }
    return made;
  }
}
