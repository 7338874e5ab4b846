package dev.txcache.internal.value;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.Output;

/**
 * Serializes values, and reads them back on another JVM of the same build. Thread-safe.
 *
 * <p>The bytes name classes to instantiate, so read only bytes that have been authenticated.
 *
 * @param loader finds the application's classes
 * @param maxWritten the limit on a value's serialized size, in bytes
 * @param maxHeap the limit on the heap that a value takes once read, in bytes
 */
public record ValueFormat(Codecs codecs, ClassLoader loader, int maxWritten, int maxHeap) {
  // The first byte of each serialized object says which kind it is.
  static final int NULL = 0;
  static final int SCALAR = 1;
  static final int ENUM = 2;
  static final int CLASS = 3;
  static final int BACK_REFERENCE = 4;
  static final int OPTIONAL = 5;
  static final int ARRAY = 6;
  static final int BYTES = 7;
  static final int CONTAINER = 8;
  static final int OBJECT = 9;
  static final int CONSTANT = 10;
  static final int ENCODED = 11;
  static final int DATE = 12;
  static final int VIEW = 13;

  public static UnfitException tooLarge(int bound) {
    return new UnfitException("is larger than " + bound + " bytes, the limit for a shared entry");
  }

  /** Writes the value, or throws if reading the bytes back would not give an equal one. */
  public void write(Value value, Output out) throws UnfitException {
    try {
      Object original = value.get();
      Output written = new Output();
      new ValueWriter(this, written).write(original);
      byte[] bytes = written.toArray();
      if (!read(new Input(bytes, 0)).deepEquals(original, codecs)) {
        throw new UnfitException("does not come back the same from its bytes");
      }
      out.raw(bytes);
    } catch (RuntimeException e) {
      throw new UnfitException("could not be turned into bytes: " + e.getClass().getName());
    }
  }

  public Value read(Input in) throws UnfitException {
    try {
      return Value.of(new ValueReader(this, in).read(), maxHeap, codecs);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      throw new UnfitException("could not be rebuilt from its bytes: " + e.getClass().getName());
    }
  }
}
