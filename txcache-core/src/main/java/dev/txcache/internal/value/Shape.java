package dev.txcache.internal.value;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.lang.reflect.Proxy;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.net.Inet4Address;
import java.net.Inet6Address;
import java.net.URI;
import java.time.Clock;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Currency;
import java.util.List;
import java.util.Locale;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** What is known of a class: whether it is plain data, and if so its fields. */
final class Shape {
  private static final Set<Class<?>> ATOMS =
      Set.of(
          String.class,
          Boolean.class,
          Character.class,
          Byte.class,
          Short.class,
          Integer.class,
          Long.class,
          Float.class,
          Double.class,
          BigDecimal.class,
          BigInteger.class,
          UUID.class,
          URI.class,
          Locale.class,
          Currency.class,
          Class.class,
          Inet4Address.class,
          Inet6Address.class,
          OptionalInt.class,
          OptionalLong.class,
          OptionalDouble.class);

  private static final ClassValue<Shape> SHAPES =
      new ClassValue<>() {
        @Override
        protected Shape computeValue(Class<?> type) {
          return new Shape(type);
        }
      };

  /** Immutable, and fully described by its class and its text. */
  final boolean isAtom;

  /** Loads its contents when touched, from a session that a cached value would outlive. */
  final boolean isLazy;

  final boolean hasOwnEquals;

  /** A hash of its fields' names and types, the same on every JVM. */
  final int layout;

  private final Class<?> type;
  private final List<Field> fields = new ArrayList<>();
  private final @Nullable String obstacle;

  static Shape of(Class<?> type) {
    return SHAPES.get(type);
  }

  static boolean isJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader.equals(ClassLoader.getPlatformClassLoader());
  }

  private Shape(Class<?> type) {
    String name = type.getName();
    this.type = type;
    this.isAtom =
        ATOMS.contains(type)
            || Enum.class.isAssignableFrom(type)
            || (type.getPackageName().equals("java.time")
                && !Clock.class.isAssignableFrom(type)
                && !Throwable.class.isAssignableFrom(type));
    this.isLazy =
        name.contains("$HibernateProxy")
            || name.startsWith("org.hibernate.collection.")
            || name.startsWith("org.eclipse.persistence.indirection.");
    this.hasOwnEquals = overridesEquals(type);
    this.obstacle = findFields();
    this.layout =
        fields.stream()
            .map(field -> field.getName() + " " + field.getType().getName())
            .toList()
            .hashCode();
  }

  /** Returns the instance fields, in an order that is the same on every JVM. */
  List<Field> fields() throws UnfitException {
    if (obstacle != null) {
      throw UnfitException.ofType(type, obstacle);
    }
    return fields;
  }

  boolean isPlainData() {
    return obstacle == null;
  }

  /** Returns those of the fields that were found before any obstacle. */
  List<Field> openFields() {
    return fields;
  }

  static @Nullable Object read(Field field, Object owner) {
    try {
      return field.get(owner);
    } catch (IllegalAccessException e) {
      throw new LinkageError("lost access to " + field, e);
    }
  }

  static void write(Field field, Object owner, @Nullable Object value) {
    try {
      field.set(owner, value);
    } catch (IllegalAccessException e) {
      throw new LinkageError("lost access to " + field, e);
    }
  }

  private @Nullable String findFields() {
    if (isLazy) {
      return "loads lazily";
    }
    if (isJdk(type)
        || type.isHidden()
        || Proxy.isProxyClass(type)
        || type.getName().contains("$$")
        || AutoCloseable.class.isAssignableFrom(type)) {
      return "is not plain data";
    }
    for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
      List<Field> own = new ArrayList<>(List.of(owner.getDeclaredFields()));
      own.removeIf(field -> Modifier.isStatic(field.getModifiers()));
      own.sort(Comparator.comparing(Field::getName));
      for (Field field : own) {
        if (field.getName().startsWith("this$")) {
          return "is an inner class; make it static";
        }
        if (isJdk(owner) || !field.trySetAccessible()) {
          return "has fields in " + owner.getName() + " that are closed to reflection";
        }
      }
      fields.addAll(own);
    }
    return null;
  }

  private static boolean overridesEquals(Class<?> type) {
    try {
      return type.getMethod("equals", Object.class).getDeclaringClass() != Object.class;
    } catch (NoSuchMethodException e) {
      return false;
    }
  }
}
