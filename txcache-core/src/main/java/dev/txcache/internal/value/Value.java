package dev.txcache.internal.value;

import org.jspecify.annotations.Nullable;

/**
 * A result that no caller can alter. Thread-safe.
 *
 * <p>Its deeply immutable parts are shared by reference. The rest is rebuilt for each caller, field
 * by field and in its own classes, so a hit equals the miss without any mapping between them.
 */
public final class Value {
  private final @Nullable Object part;
  private final int sharedMolds;
  private final int bytes;
  private final boolean holdsEntity;

  Value(@Nullable Object part, int sharedMolds, int bytes, boolean holdsEntity) {
    this.part = part;
    this.sharedMolds = sharedMolds;
    this.bytes = bytes;
    this.holdsEntity = holdsEntity;
  }

  /** Captures the result as it is now. */
  public static Value of(@Nullable Object result, int maxBytes, Codecs codecs)
      throws UnfitException {
    return new Freezer(maxBytes, codecs).freeze(result);
  }

  public @Nullable Object get() {
    return part instanceof CopyPlan mold ? mold.cast(new Object[sharedMolds]) : part;
  }

  /** Returns whether a result holds the same as this. */
  public boolean deepEquals(@Nullable Object result, Codecs codecs) {
    return new DeepEquals(codecs).alike(get(), result);
  }

  /** Returns whether any object in it, at any depth, is of one of {@link Codecs#addEntityTypes}. */
  public boolean holdsEntity() {
    return holdsEntity;
  }

  /** Returns an estimate of the heap that this value keeps alive. */
  public int bytes() {
    return bytes;
  }
}
