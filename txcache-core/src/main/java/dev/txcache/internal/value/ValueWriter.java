package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.bytes.Output;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Date;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * Serializes one result that {@link CopyPlanner} has accepted. Used once, by one thread.
 *
 * <p>Objects and classes are numbered in the order in which they are first met, here and in {@link
 * ValueReader}. A repeated one is written as its number, which preserves sharing and cycles.
 */
final class ValueWriter {
  private final ValueFormat format;
  private final Output out;
  private final IdentityHashMap<Object, Integer> objectIds = new IdentityHashMap<>();
  private final Map<Class<?>, Integer> typeIds = new HashMap<>();

  /** Counts the objects written so far whose hash code may differ on another JVM. */
  private int unstableHashes;

  ValueWriter(ValueFormat format, Output out) {
    this.format = format;
    this.out = out;
  }

  void write(@Nullable Object value) throws UnfitException {
    if (out.length() > format.maxWritten()) {
      throw ValueFormat.tooLarge(format.maxWritten());
    }
    if (value instanceof Enum
        || (value != null && !ClassInfo.of(value.getClass()).overridesEquals)) {
      unstableHashes++;
    }
    if (value == null) {
      out.octet(ValueFormat.NULL);
    } else if (value instanceof Enum<?> constant) {
      writeHeader(ValueFormat.ENUM, constant.getDeclaringClass()).text(constant.name());
    } else if (value instanceof Class<?> type) {
      writeHeader(ValueFormat.CLASS, type);
    } else if (ClassInfo.of(value.getClass()).isScalar) {
      Scalars.write(value, out.octet(ValueFormat.SCALAR));
    } else {
      Integer known = objectIds.putIfAbsent(value, objectIds.size());
      if (known == null) {
        writeComposite(value);
      } else {
        unstableHashes++;
        out.octet(ValueFormat.BACK_REFERENCE).varint(known);
      }
    }
  }

  private void writeComposite(Object value) throws UnfitException {
    Codec codec = format.codecs().preferred(value.getClass());
    if (codec != null) {
      writeWithCodec(value, codec);
    } else if (value instanceof byte[] bytes) {
      out.octet(ValueFormat.BYTES).sized(bytes);
    } else if (value.getClass().isArray()) {
      writeHeader(ValueFormat.ARRAY, value.getClass()).varint(Array.getLength(value));
      for (int i = 0; i < Array.getLength(value); i++) {
        write(Array.get(value, i));
      }
    } else if (value instanceof Optional<?> optional) {
      out.octet(ValueFormat.OPTIONAL);
      write(optional.orElse(null));
    } else if (value instanceof Date && ClassInfo.isJdk(value.getClass())) {
      out.octet(ValueFormat.DATE);
      Scalars.write(value, out);
    } else if (Containers.isSupported(value)) {
      writeContainer(value);
    } else if (CollectionViews.canWrap(value.getClass())) {
      writeHeader(ValueFormat.VIEW, value.getClass());
      write(requireNonNull(CollectionViews.unwrap(value)));
    } else {
      writeObjectOrLastResort(value);
    }
  }

  private void writeContainer(Object value) throws UnfitException {
    ContainerKind kind = ContainerKind.of(value);
    out.octet(ValueFormat.CONTAINER).octet(kind.id());
    write(kind.config(value));
    @Nullable Object[] contents = Containers.contents(value);
    out.varint(contents.length);
    for (Object content : contents) {
      write(content);
    }
  }

  private void writeObjectOrLastResort(Object value) throws UnfitException {
    int length = out.length();
    int objects = objectIds.size();
    int classes = typeIds.size();
    try {
      writeObject(value, ClassInfo.of(value.getClass()).fields());
    } catch (UnfitException e) {
      Codec lastResort = format.codecs().lastResort(value.getClass());
      if (lastResort == null) {
        throw e;
      }
      out.rewind(length);
      objectIds.values().removeIf(id -> id >= objects);
      typeIds.values().removeIf(id -> id >= classes);
      writeWithCodec(value, lastResort);
    }
  }

  private void writeObject(Object value, List<Field> fields) throws UnfitException {
    Field constant = Singletons.fieldHolding(value);
    if (constant != null) {
      writeHeader(ValueFormat.CONSTANT, constant.getDeclaringClass()).text(constant.getName());
      return;
    }
    // The fields of such a container hold a table whose layout depends on this JVM's hash codes.
    if ((value instanceof Collection && !(value instanceof List)) || value instanceof Map) {
      throw UnfitException.ofType(value.getClass(), "has no byte form");
    }
    int unstableBefore = unstableHashes;
    writeHeader(ValueFormat.OBJECT, value.getClass());
    // Containers come last, since a nested set may hash this object by its other fields.
    @Nullable Object[] contents =
        fields.stream().map(field -> ClassInfo.read(field, value)).toArray();
    for (int group = 0; group < 3; group++) {
      for (int i = 0; i < contents.length; i++) {
        if (fieldGroup(contents[i]) == group) {
          out.varint(i);
          writeField(fields.get(i), contents[i]);
        }
      }
    }
    for (int i = 0; unstableHashes > unstableBefore && i < contents.length; i++) {
      if (isCachedHash(fields.get(i), contents[i])) {
        throw new UnfitException("keeps a hash code that would be wrong on another JVM")
            .inField(fields.get(i));
      }
    }
  }

  /** Returns whether the field caches a hash code. Zero means that none has been computed yet. */
  private static boolean isCachedHash(Field field, @Nullable Object content) {
    return content instanceof Integer hash
        && hash != 0
        && field.getName().toLowerCase(Locale.ROOT).contains("hash");
  }

  private void writeField(Field field, @Nullable Object content) throws UnfitException {
    try {
      write(content);
    } catch (UnfitException e) {
      throw e.inField(field);
    }
  }

  /** Orders an object's fields: scalars first, then other objects, then containers. */
  private static int fieldGroup(@Nullable Object content) {
    if (content == null || ClassInfo.of(content.getClass()).isScalar) {
      return 0;
    }
    return content instanceof Collection || content instanceof Map ? 2 : 1;
  }

  private void writeWithCodec(Object value, Codec codec) throws UnfitException {
    writeHeader(ValueFormat.ENCODED, value.getClass());
    write(codec.encode(value));
  }

  /** Writes the kind and the class: first by name (a proxy by its interfaces), later by number. */
  private Output writeHeader(int kind, Class<?> type) {
    Integer known = typeIds.putIfAbsent(type, typeIds.size());
    out.octet(kind).varint(known == null ? 0 : known + 1);
    if (known == null) {
      Class<?>[] interfaces = Proxy.isProxyClass(type) ? type.getInterfaces() : new Class<?>[0];
      out.varint(interfaces.length);
      for (Class<?> named : interfaces.length == 0 ? new Class<?>[] {type} : interfaces) {
        out.text(named.getName());
      }
      out.fixed(ClassInfo.of(type).layoutHash, 4);
    }
    return out;
  }
}
