package dev.txcache.internal.value;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Converts objects that cannot be copied field by field to plain data and back. Thread-safe. */
public interface Codec {
  /** Returns a codec for one type and its subtypes. */
  static <T, D> Codec of(Class<T> handled, Function<T, D> encoder, Function<D, T> decoder) {
    return new Codec() {
      @Override
      public boolean handles(Class<?> type) {
        return handled.isAssignableFrom(type);
      }

      @Override
      public Object encode(Object value) {
        return encoder.apply(handled.cast(value));
      }

      @Override
      @SuppressWarnings("unchecked") // encoded is a copy of what encode returned
      public Object decode(Object encoded, Class<?> type) {
        return decoder.apply((D) encoded);
      }
    };
  }

  boolean handles(Class<?> type);

  /** Returns whether this codec applies only after copying an object's fields has failed. */
  default boolean isLastResort() {
    return false;
  }

  /** Returns why objects of a handled type cannot be cached, or null if they can be. */
  default @Nullable String obstacle(Class<?> type) {
    return null;
  }

  /** Returns the value as plain data. Throws if {@link #decode} could not restore the value. */
  Object encode(Object value);

  Object decode(Object encoded, Class<?> type);
}
