package dev.txcache.internal.value;

import java.io.IOException;
import java.io.ObjectOutputStream;
import java.io.OutputStream;
import java.lang.invoke.SerializedLambda;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the fields of JDK objects, which are closed to reflection, by serializing them: the stream
 * collects each object that the owner hands to it, and writes nothing.
 */
final class SerialFields extends ObjectOutputStream {
  private final Object owner;
  private final List<@Nullable Object> parts = new ArrayList<>();

  private SerialFields(Object owner) throws IOException {
    super(OutputStream.nullOutputStream());
    this.owner = owner;
    enableReplaceObject(true);
  }

  /** Returns the objects that a serializable owner refers to, those of its superclass first. */
  static List<@Nullable Object> of(Object owner) {
    try (SerialFields stream = new SerialFields(owner)) {
      stream.writeObject(owner);
      return stream.parts;
    } catch (IOException e) {
      throw new IllegalStateException(e);
    }
  }

  @Override
  protected @Nullable Object replaceObject(Object object) {
    if (object == owner) {
      return object;
    }
    if (object instanceof SerializedLambda lambda) {
      for (int i = 0; i < lambda.getCapturedArgCount(); i++) {
        parts.add(lambda.getCapturedArg(i));
      }
    } else {
      parts.add(object);
    }
    return null;
  }
}
