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

/** Writes one result. It walks as {@link Freezer} does, which has already found it fit. */
final class ValueWriter {
  private final ValueFormat format;
  private final Output out;
  private final IdentityHashMap<Object, Integer> seen = new IdentityHashMap<>();
  private final Map<Class<?>, Integer> types = new HashMap<>();

  /** Counts the parts so far whose hash code may be another on another JVM. */
  private int hashedByIdentity;

  ValueWriter(ValueFormat format, Output out) {
    this.format = format;
    this.out = out;
  }

  void part(@Nullable Object value) throws UnfitException {
    if (out.length() > format.maxWritten()) {
      throw ValueFormat.tooLarge(format.maxWritten());
    }
    if (value instanceof Enum || (value != null && !Shape.of(value.getClass()).hasOwnEquals)) {
      hashedByIdentity++;
    }
    if (value == null) {
      out.octet(ValueFormat.NULL);
    } else if (value instanceof Enum<?> constant) {
      begin(ValueFormat.ENUM, constant.getDeclaringClass()).text(constant.name());
    } else if (value instanceof Class<?> type) {
      begin(ValueFormat.CLASS, type);
    } else if (Shape.of(value.getClass()).isAtom) {
      Atoms.write(value, out.octet(ValueFormat.ATOM));
    } else {
      Integer known = seen.putIfAbsent(value, seen.size());
      if (known == null) {
        composite(value);
      } else {
        hashedByIdentity++;
        out.octet(ValueFormat.SEEN).varint(known);
      }
    }
  }

  private void composite(Object value) throws UnfitException {
    Codec codec = format.codecs().firstChoice(value.getClass());
    if (codec != null) {
      encoded(value, codec);
    } else if (value instanceof byte[] bytes) {
      out.octet(ValueFormat.BYTES).sized(bytes);
    } else if (value.getClass().isArray()) {
      begin(ValueFormat.ARRAY, value.getClass()).varint(Array.getLength(value));
      for (int i = 0; i < Array.getLength(value); i++) {
        part(Array.get(value, i));
      }
    } else if (value instanceof Optional<?> optional) {
      out.octet(ValueFormat.OPTIONAL);
      part(optional.orElse(null));
    } else if (value instanceof Date && Shape.isJdk(value.getClass())) {
      out.octet(ValueFormat.DATE);
      Atoms.write(value, out);
    } else if (Containers.isSupported(value)) {
      container(value);
    } else if (Views.canMake(value.getClass())) {
      begin(ValueFormat.VIEW, value.getClass());
      part(requireNonNull(Views.original(value)));
    } else {
      objectOrLastResort(value);
    }
  }

  private void container(Object value) throws UnfitException {
    ContainerKind kind = ContainerKind.of(value);
    out.octet(ValueFormat.CONTAINER).octet(kind.place());
    part(kind.setting(value));
    @Nullable Object[] contents = Containers.contents(value);
    out.varint(contents.length);
    for (Object content : contents) {
      part(content);
    }
  }

  private void objectOrLastResort(Object value) throws UnfitException {
    int length = out.length();
    int objects = seen.size();
    int classes = types.size();
    try {
      object(value, Shape.of(value.getClass()).fields());
    } catch (UnfitException e) {
      Codec lastResort = format.codecs().lastResort(value.getClass());
      if (lastResort == null) {
        throw e;
      }
      out.rewind(length);
      seen.values().removeIf(number -> number >= objects);
      types.values().removeIf(number -> number >= classes);
      encoded(value, lastResort);
    }
  }

  private void object(Object value, List<Field> fields) throws UnfitException {
    Field constant = Constants.holding(value);
    if (constant != null) {
      begin(ValueFormat.CONSTANT, constant.getDeclaringClass()).text(constant.getName());
      return;
    }
    // Its fields are a table whose layout follows from this JVM's hash codes.
    if ((value instanceof Collection && !(value instanceof List)) || value instanceof Map) {
      throw UnfitException.ofType(value.getClass(), "has no byte form");
    }
    int unsteadyBefore = hashedByIdentity;
    begin(ValueFormat.OBJECT, value.getClass());
    // Containers come last, since a set further down may hash this object by its other fields.
    @Nullable Object[] contents = fields.stream().map(field -> Shape.read(field, value)).toArray();
    for (int rank = 0; rank < 3; rank++) {
      for (int i = 0; i < contents.length; i++) {
        if (rank(contents[i]) == rank) {
          out.varint(i);
          field(fields.get(i), contents[i]);
        }
      }
    }
    for (int i = 0; hashedByIdentity > unsteadyBefore && i < contents.length; i++) {
      if (isStoredHash(fields.get(i), contents[i])) {
        throw new UnfitException("keeps a hash code that would be wrong on another JVM")
            .in(fields.get(i));
      }
    }
  }

  /** Zero means that it has not been computed yet. */
  private static boolean isStoredHash(Field field, @Nullable Object content) {
    return content instanceof Integer hash
        && hash != 0
        && field.getName().toLowerCase(Locale.ROOT).contains("hash");
  }

  private void field(Field field, @Nullable Object content) throws UnfitException {
    try {
      part(content);
    } catch (UnfitException e) {
      throw e.in(field);
    }
  }

  private static int rank(@Nullable Object content) {
    if (content == null || Shape.of(content.getClass()).isAtom) {
      return 0;
    }
    return content instanceof Collection || content instanceof Map ? 2 : 1;
  }

  private void encoded(Object value, Codec codec) throws UnfitException {
    begin(ValueFormat.ENCODED, value.getClass());
    part(codec.encode(value));
  }

  /** A class is spelt out once, and then goes by its number. A proxy goes by its interfaces. */
  private Output begin(int kind, Class<?> type) {
    Integer known = types.putIfAbsent(type, types.size());
    out.octet(kind).varint(known == null ? 0 : known + 1);
    if (known == null) {
      Class<?>[] interfaces = Proxy.isProxyClass(type) ? type.getInterfaces() : new Class<?>[0];
      out.varint(interfaces.length);
      for (Class<?> named : interfaces.length == 0 ? new Class<?>[] {type} : interfaces) {
        out.text(named.getName());
      }
      out.fixed(Shape.of(type).layout, 4);
    }
    return out;
  }
}
