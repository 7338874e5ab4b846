package dev.txcache.internal.call;

import dev.txcache.internal.reason.Explanation;
import org.jspecify.annotations.Nullable;

/** The code of one cacheable call, and what its caller knows about that code. */
@FunctionalInterface
public interface Body<E extends Throwable> {
  @Nullable Object run() throws E;

  /** Returns whether the caller lets this result be stored, as Spring's {@code unless} decides. */
  default boolean allowsStoring(@Nullable Object result) {
    return true;
  }

  /** Returns false if the code only looks into the cache, so that it cannot verify a hit. */
  default boolean canRecompute() {
    return true;
  }

  /** Returns false if the caller must not be served an entry that holds an entity. */
  default boolean acceptsEntities() {
    return true;
  }

  /** Returns whether the result may hold an entity, which makes the call exact from its start. */
  default boolean mayReturnEntity() {
    return false;
  }

  /** Returns why the last result cannot be stored, if so. That does not affect enclosing calls. */
  default @Nullable Explanation whyNotStored() {
    return null;
  }

  /** Runs at each of the code's reads: a statement, a nested hit, or the end of a nested call. */
  default void onRead() {}

  /** Returns the tags by which the result can be evicted by hand. Called before {@link #run}. */
  default long[] evictionTags() {
    return new long[0];
  }
}
