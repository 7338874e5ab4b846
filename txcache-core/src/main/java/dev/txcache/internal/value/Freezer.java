package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Date;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Walks one result: measures it, and replaces each object that could change with a mold. */
final class Freezer {
  private static final int MAX_DEPTH = 128;
  private static final int OBJECT_BYTES = 16;
  private static final int MOLD_BYTES = 64;
  private static final Object IN_PROGRESS = new Object();
  private static final @Nullable Object[] NO_PARTS = {};

  private final IdentityHashMap<Object, Object> seen = new IdentityHashMap<>(8);
  private final int maxBytes;
  private final Codecs codecs;
  private long bytes;
  private int sharedMolds;
  private int depth;
  private boolean holdsEntity;

  Freezer(int maxBytes, Codecs codecs) {
    this.codecs = codecs;
    this.maxBytes = maxBytes;
  }

  Value freeze(@Nullable Object result) throws UnfitException {
    try {
      Value value = new Value(part(result), sharedMolds, (int) bytes, holdsEntity);
      // Constructors and collections can refuse. Better now than on a hit.
      value.get();
      return value;
    } catch (RuntimeException e) {
      throw new UnfitException("could not be copied: " + e.getClass().getName());
    }
  }

  boolean hasSeen(Predicate<Class<?>> isSought) {
    return seen.keySet().stream().map(Object::getClass).anyMatch(isSought);
  }

  private @Nullable Object part(@Nullable Object value) throws UnfitException {
    if (value == null) {
      return null;
    }
    Shape shape = Shape.of(value.getClass());
    if (shape.isAtom) {
      count(atomBytes(value));
      return value;
    }

    Object known = seen.putIfAbsent(value, IN_PROGRESS);
    if (known == IN_PROGRESS || depth == MAX_DEPTH) {
      throw UnfitException.ofType(value.getClass(), "is cyclic or nested too deeply");
    }
    if (known instanceof Mold mold && mold.sharedAs < 0) {
      mold.sharedAs = sharedMolds++;
    }
    if (known == null) {
      holdsEntity = holdsEntity || codecs.isEntity(value.getClass());
      depth++;
      try {
        known = composite(value, shape);
      } finally {
        depth--;
        // A half-made mold must not be found again, if a codec takes over further out.
        seen.remove(value);
      }
      seen.put(value, known);
      count(known instanceof Mold ? MOLD_BYTES : OBJECT_BYTES);
    }
    return known;
  }

  @SuppressWarnings("JavaUtilDate") // the caller's choice of type
  private Object composite(Object value, Shape shape) throws UnfitException {
    Codec codec = codecs.firstChoice(value.getClass());
    if (codec != null) {
      return encoded(value, codec);
    }
    if (value.getClass().isArray()) {
      return array(value);
    }
    if (value instanceof Optional<?> optional) {
      @Nullable Object[] parts = {part(optional.orElse(null))};
      return Mold.anyIn(parts) ? Mold.built(parts, made -> Optional.ofNullable(made[0])) : value;
    }
    if (value instanceof Date date && Shape.isJdk(value.getClass())) {
      Date original = (Date) date.clone();
      return Mold.built(NO_PARTS, none -> original.clone());
    }
    if (Containers.isSupported(value)) {
      @Nullable Object[] parts = parts(Containers.contents(value));
      boolean isHashed = !(value instanceof List);
      count(isHashed ? 48 + 24L * parts.length : 16);
      return Containers.isImmutable(value) && !Mold.anyIn(parts)
          ? value
          : Mold.built(parts, Containers.builder(value));
    }
    try {
      return object(value, shape.fields());
    } catch (UnfitException e) {
      Codec lastResort = codecs.lastResort(value.getClass());
      if (lastResort == null) {
        throw e;
      }
      return encoded(value, lastResort);
    }
  }

  private Object array(Object array) throws UnfitException {
    Class<?> element = array.getClass().getComponentType();
    int length = Array.getLength(array);
    if (element.isPrimitive()) {
      count((long) length * (element == byte.class ? 1 : 8));
      Object original = copyOf(array, element, length);
      return Mold.built(NO_PARTS, none -> copyOf(original, element, length));
    }
    return Mold.built(parts((Object[]) array), made -> copyOf(made, element, length));
  }

  private static Object copyOf(Object source, Class<?> element, int length) {
    Object copy = Array.newInstance(element, length);
    System.arraycopy(source, 0, copy, 0, length);
    return copy;
  }

  private Object object(Object value, List<Field> fields) throws UnfitException {
    // Every caller of the method itself gets this one object, and may compare it by identity.
    if (Constants.holding(value) != null) {
      return value;
    }
    Mold.Filled filled = new Mold.Filled(value.getClass(), fields);
    if (!(value instanceof Record)) {
      seen.put(value, filled);
    }
    @Nullable Object[] parts = filled.parts;
    boolean allFinal = true;
    for (int i = 0; i < parts.length; i++) {
      Field field = fields.get(i);
      allFinal &= Modifier.isFinal(field.getModifiers());
      count(field.getType().isPrimitive() ? 8 : 4);
      try {
        Object content = Shape.read(field, value);
        parts[i] = field.getType().isPrimitive() ? content : part(content);
      } catch (UnfitException e) {
        throw e.in(field);
      }
    }
    if (allFinal && !Mold.anyIn(parts)) {
      return value;
    }
    count(16L * parts.length);
    return value instanceof Record ? Mold.built(parts, Instances.builder(value, fields)) : filled;
  }

  private Object encoded(Object value, Codec codec) throws UnfitException {
    Class<?> type = value.getClass();
    // What the codec returns need not show an entity that it will make again.
    holdsEntity = holdsEntity || (codecs.hasEntityTypes() && EntitySearch.finds(value, codecs));
    @Nullable Object[] parts = {part(codec.encode(value))};
    return Mold.built(parts, made -> codec.decode(requireNonNull(made[0]), type));
  }

  private @Nullable Object[] parts(@Nullable Object[] contents) throws UnfitException {
    count(4L * contents.length);
    @Nullable Object[] parts = new Object[contents.length];
    for (int i = 0; i < parts.length; i++) {
      parts[i] = part(contents[i]);
    }
    return parts;
  }

  private void count(long more) throws UnfitException {
    bytes += more;
    if (bytes > maxBytes) {
      throw new UnfitException("is larger than " + maxBytes + " bytes, the limit for one entry");
    }
  }

  private static long atomBytes(Object atom) {
    if (atom instanceof String text) {
      boolean isLatin1 = true;
      for (int i = 0; isLatin1 && i < text.length(); i++) {
        isLatin1 = text.charAt(i) <= 0xFF;
      }
      return 44L + (long) text.length() * (isLatin1 ? 1 : 2);
    }
    if (atom instanceof BigDecimal number) {
      return 40L + (number.precision() > 18 ? 56 + number.precision() / 2 : 0);
    }
    if (atom instanceof BigInteger number) {
      return 56L + number.bitLength() / 8;
    }
    return atom instanceof Enum || atom instanceof Boolean ? 0 : atom instanceof Number ? 24 : 72;
  }
}
