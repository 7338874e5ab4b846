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

  /** Returns whether its result may hold an entity, which makes the call exact from its start. */
  default boolean mayReturnEntity() {
    return false;
  }

  /**
   * Returns why the result that it has just given cannot be stored, or null. The calls around it
   * can be stored all the same.
   */
  default @Nullable String whyNotStored() {
    return null;
  }

  /** Runs in its frame at each read: a statement, a nested hit, or the end of a nested call. */
  default void onRead() {}

  /** Returns the tags by which the result can be evicted by hand. It is asked before it runs. */
  default long[] evictionTags() {
    return new long[0];
  }
}
