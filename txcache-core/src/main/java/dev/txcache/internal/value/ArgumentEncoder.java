package dev.txcache.internal.value;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.sql.Timestamp;
import java.util.Arrays;
import java.util.Collection;
import java.util.Comparator;
import java.util.Date;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Encodes arguments as bytes that are the same on every JVM.
 *
 * <p>Every value starts with its kind and every sequence with its length, so different arguments
 * never share an encoding. The bytes are a copy: a method may alter its arguments afterwards.
 */
public final class ArgumentEncoder {
  private static final int MAX_BYTES = 64 * 1024;

  private static final int MAX_DEPTH = 32;
  private static final int MAX_SIMPLE_LENGTH = 128;

  private byte[] bytes = new byte[24];
  private int length;

  public static byte[] encode(Map<String, String> tenant, @Nullable Object[] arguments)
      throws UnfitException {
    ArgumentEncoder encoder = new ArgumentEncoder();
    if (!tenant.isEmpty()) {
      encoder.put('T');
      encoder.value(tenant, 0);
    }
    for (Object argument : arguments) {
      encoder.value(argument, 0);
    }
    return Arrays.copyOf(encoder.bytes, encoder.length);
  }

  /**
   * Replaces what this holds with a few numbers and short strings, as they would be encoded without
   * a tenant. Returns false for anything else, whose encoding could be large or run the caller's
   * code.
   */
  public boolean encodeIfSimple(@Nullable Object[] arguments) {
    length = 0;
    try {
      for (Object argument : arguments) {
        boolean isSimple =
            argument instanceof Integer
                || argument instanceof Long
                || (argument instanceof String text && text.length() <= MAX_SIMPLE_LENGTH)
                || argument instanceof UUID
                || argument instanceof Boolean
                || argument instanceof Enum
                || argument == null;
        if (!isSimple || length > MAX_SIMPLE_LENGTH) {
          return false;
        }
        value(argument, 0);
      }
      return true;
    } catch (UnfitException e) {
      return false;
    }
  }

  /** Only its first {@link #length} bytes count. */
  public byte[] buffer() {
    return bytes;
  }

  public int length() {
    return length;
  }

  private void value(@Nullable Object value, int depth) throws UnfitException {
    if (value instanceof Integer number) {
      header('i', number);
    } else if (value instanceof Long number) {
      header('l', number);
    } else if (value instanceof String text) {
      text('s', text);
    } else if (value == null) {
      put('0');
    } else if (depth == MAX_DEPTH) {
      throw UnfitException.ofType(value.getClass(), "is cyclic or nested too deeply");
    } else {
      other(value, depth + 1);
    }
  }

  private void other(Object value, int depth) throws UnfitException {
    Shape shape = Shape.of(value.getClass());
    Object viewed = shape.isAtom || !Shape.isJdk(value.getClass()) ? null : Views.original(value);
    if (viewed != null) {
      text('v', value.getClass().getName());
      value(viewed, depth);
    } else if (value instanceof Enum<?> constant) {
      text('e', constant.getDeclaringClass().getName());
      text('s', constant.name());
    } else if (shape.isAtom) {
      text('a', value.getClass().getName());
      text('s', value.toString());
    } else if (value.getClass().isArray()) {
      text('[', value.getClass().getName());
      header('#', Array.getLength(value));
      for (int i = 0; i < Array.getLength(value); i++) {
        value(Array.get(value, i), depth);
      }
    } else if (value instanceof Optional<?> optional) {
      put('?');
      value(optional.orElse(null), depth);
    } else if (value instanceof Collection<?> elements && !shape.isLazy) {
      // In order of iteration even for sets, since the method's result may depend on it.
      if (value instanceof SortedSet<?> sorted) {
        order(sorted.comparator());
      }
      header(value instanceof List ? 'L' : value instanceof Set ? 'S' : 'C', elements.size());
      for (Object element : elements) {
        value(element, depth);
      }
      extraFields(value, shape, depth);
    } else if (value instanceof Map<?, ?> map && !shape.isLazy) {
      if (value instanceof SortedMap<?, ?> sorted) {
        order(sorted.comparator());
      }
      header('M', map.size());
      for (Map.Entry<?, ?> entry : map.entrySet()) {
        value(entry.getKey(), depth);
        value(entry.getValue(), depth);
      }
      extraFields(value, shape, depth);
    } else if (value instanceof Date date && Shape.isJdk(value.getClass())) {
      date(date);
    } else {
      fields(value, shape, depth);
    }
  }

  /**
   * It decides what a sorted collection contains. The JDK's that have no state are known by name.
   */
  private void order(@Nullable Comparator<?> comparator) throws UnfitException {
    Class<?> type = comparator == null ? Comparable.class : comparator.getClass();
    if (!Shape.isJdk(type)
        || type.isHidden()
        || !Stream.of(type.getDeclaredFields())
            .allMatch(field -> Modifier.isStatic(field.getModifiers()))) {
      throw new UnfitException("is sorted by a comparator that cannot be told from another");
    }
    text('<', type.getName());
  }

  @SuppressWarnings("JavaUtilDate") // the caller's choice of type
  private void date(Date date) throws UnfitException {
    text('d', date.getClass().getName());
    header('l', date.getTime());
    header('i', date instanceof Timestamp timestamp ? timestamp.getNanos() : 0);
  }

  private void fields(Object value, Shape shape, int depth) throws UnfitException {
    List<Field> fields = shape.fields();
    if (!shape.hasOwnEquals) {
      throw UnfitException.ofType(value.getClass(), "does not override equals");
    }
    text('o', value.getClass().getName());
    for (Field field : fields) {
      // Other transient fields can hold all of a class's state, as in Guava's multimaps.
      if (!isTransient(field) || !isHashCode(field)) {
        field(field, value, depth);
      }
    }
  }

  /** An application's own collection can hold more than its elements. */
  private void extraFields(Object container, Shape shape, int depth) throws UnfitException {
    if (!Shape.isJdk(container.getClass())) {
      text('o', container.getClass().getName());
      for (Field field : shape.openFields()) {
        if (!isTransient(field)) {
          field(field, container, depth);
        }
      }
    }
  }

  private void field(Field field, Object owner, int depth) throws UnfitException {
    try {
      value(Shape.read(field, owner), depth);
    } catch (UnfitException e) {
      throw e.in(field);
    }
  }

  private static boolean isHashCode(Field field) {
    return field.getName().startsWith("hash")
        && (field.getType() == int.class || field.getType() == Integer.class);
  }

  private static boolean isTransient(Field field) {
    return Modifier.isTransient(field.getModifiers());
  }

  /** By UTF-16 unit, because UTF-8 would merge the unpaired surrogates. */
  private void text(char kind, String text) throws UnfitException {
    header(kind, text.length());
    for (int i = 0; i < text.length(); i++) {
      varint(text.charAt(i));
    }
  }

  private void header(char kind, long number) throws UnfitException {
    put(kind);
    varint(number);
  }

  private void varint(long number) throws UnfitException {
    long rest = number;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      put((int) rest | 0x80);
    }
    put((int) rest);
  }

  private void put(int octet) throws UnfitException {
    if (length == bytes.length) {
      if (length == MAX_BYTES) {
        throw new UnfitException("is larger than " + MAX_BYTES + " bytes");
      }
      bytes = Arrays.copyOf(bytes, Math.min(4 * length, MAX_BYTES));
    }
    bytes[length++] = (byte) octet;
  }
}
