package dev.txcache.internal.value;

import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Turns objects that cannot be copied field by field into plain data, and back. Thread-safe. */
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
      @SuppressWarnings("unchecked") // it is a copy of what encode returned
      public Object decode(Object encoded, Class<?> type) {
        return decoder.apply((D) encoded);
      }
    };
  }

  boolean handles(Class<?> type);

  /** Returns whether to use it only for an object that has turned out to be unfit. */
  default boolean isLastResort() {
    return false;
  }

  /** Returns why no object of a type that it handles can be cached, or null if they can. */
  default @Nullable String obstacle(Class<?> type) {
    return null;
  }

  /** Throws if the object could not be made again from what this would return. */
  Object encode(Object value);

  Object decode(Object encoded, Class<?> type);
}
