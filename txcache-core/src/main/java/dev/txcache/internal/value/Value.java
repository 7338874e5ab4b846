package dev.txcache.internal.value;

import org.jspecify.annotations.Nullable;

/**
 * A cached result that no caller can alter. Thread-safe.
 *
 * <p>Its deeply immutable parts are shared by reference. The rest is copied for each caller, field
 * by field and in the original classes, so a hit equals the miss without any mapping.
 */
public final class Value {
  private final @Nullable Object root;
  private final int sharedCount;
  private final int bytes;
  private final boolean holdsEntity;

  Value(@Nullable Object root, int sharedCount, int bytes, boolean holdsEntity) {
    this.root = root;
    this.sharedCount = sharedCount;
    this.bytes = bytes;
    this.holdsEntity = holdsEntity;
  }

  /** Captures the result's current state. Throws if it is too large or cannot be copied. */
  public static Value of(@Nullable Object result, int maxBytes, Codecs codecs)
      throws UnfitException {
    return new CopyPlanner(maxBytes, codecs).capture(result);
  }

  /** Returns the result, with a fresh copy of every mutable part. */
  public @Nullable Object get() {
    return root instanceof CopyPlan plan ? plan.copy(new Object[sharedCount]) : root;
  }

  /** Returns whether the result has the same content as this value. */
  public boolean deepEquals(@Nullable Object result, Codecs codecs) {
    return new DeepEquals(codecs).areEqual(get(), result);
  }

  /** Returns whether it contains an entity at any depth. See {@link Codecs#addEntityTypes}. */
  public boolean holdsEntity() {
    return holdsEntity;
  }

  /** Returns an estimate of the heap that this value keeps alive. */
  public int bytes() {
    return bytes;
  }
}
