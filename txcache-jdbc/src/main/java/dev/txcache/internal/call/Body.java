package dev.txcache.internal.call;

import org.jspecify.annotations.Nullable;

/** The code of one cacheable call. */
@FunctionalInterface
public interface Body<E extends Throwable> {
  @Nullable Object run() throws E;

  /** Returns whether the caller lets this result be stored. */
  default boolean allowsStoring(@Nullable Object result) {
    return true;
  }

  /** Returns false if it only looks, so that running it says nothing of a hit. */
  default boolean canRecompute() {
    return true;
  }

  /** Returns false if the caller must not be served an entry that holds an entity. */
  default boolean acceptsEntities() {
    return true;
  }

  /** Returns the tags by which the result can be evicted by hand. It is asked before it runs. */
  default long[] evictionTags() {
    return new long[0];
  }
}
