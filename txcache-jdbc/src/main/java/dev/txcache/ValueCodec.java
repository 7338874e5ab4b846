package dev.txcache;

/**
 * Lets results hold a type that cannot be copied field by field. Implementations are thread-safe.
 *
 * @param <T> the type
 * @param <D> plain data that can stand for it: a string, an array or a record, say
 */
public interface ValueCodec<T, D> {
  /**
   * Returns the type. Its subtypes are handled too, so {@link #decode} must return the class that
   * was encoded. Codecs do not apply to arguments, enums, or the JDK's simple values.
   */
  Class<T> type();

  D encode(T value);

  /** Returns a new object. It is called for every hit. */
  T decode(D data);
}
