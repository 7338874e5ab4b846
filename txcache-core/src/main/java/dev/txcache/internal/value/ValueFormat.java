package dev.txcache.internal.value;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.Output;

/**
 * Turns values into bytes, and back on another JVM of the same build. Thread-safe.
 *
 * <p>The bytes name classes, so only authenticated ones may be read.
 *
 * @param loader finds the application's classes
 * @param maxWritten the bound on a value's bytes
 * @param maxHeap the bound on the heap that a value takes once read
 */
public record ValueFormat(Codecs codecs, ClassLoader loader, int maxWritten, int maxHeap) {
  // What a part begins with.
  static final int NULL = 0;
  static final int ATOM = 1;
  static final int ENUM = 2;
  static final int CLASS = 3;
  static final int SEEN = 4;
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

  /** Writes a value only if reading it back gives the same. */
  public void write(Value value, Output out) throws UnfitException {
    try {
      Object original = value.get();
      Output written = new Output();
      new ValueWriter(this, written).part(original);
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
      return Value.of(new ValueReader(this, in).part(), maxHeap, codecs);
    } catch (ReflectiveOperationException | RuntimeException | LinkageError e) {
      throw new UnfitException("could not be rebuilt from its bytes: " + e.getClass().getName());
    }
  }
}
