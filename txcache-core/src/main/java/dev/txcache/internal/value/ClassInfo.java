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
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Cached facts about a class: whether it can be copied field by field, and with which fields. */
final class ClassInfo {
  private static final Set<Class<?>> SCALARS =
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

  private static final ClassValue<ClassInfo> CACHE = perClass(ClassInfo::new);

  /** Whether instances are immutable, and fully described by their class and {@code toString}. */
  final boolean isScalar;

  /** Whether instances load on first use, from an ORM session that a cached value would outlive. */
  final boolean isLazy;

  final boolean overridesEquals;

  /** A hash of the fields' names and types, which is the same on every JVM. */
  final int layoutHash;

  private final Class<?> type;
  private final List<Field> fields = new ArrayList<>();
  private final @Nullable String whyNotPlainData;

  static ClassInfo of(Class<?> type) {
    return CACHE.get(type);
  }

  /** Returns a cache that computes its value for each class on first use. */
  static <T> ClassValue<T> perClass(Function<Class<?>, T> compute) {
    return new ClassValue<>() {
      @Override
      protected T computeValue(Class<?> type) {
        return compute.apply(type);
      }
    };
  }

  static boolean isJdk(Class<?> type) {
    ClassLoader loader = type.getClassLoader();
    return loader == null || loader.equals(ClassLoader.getPlatformClassLoader());
  }

  private ClassInfo(Class<?> type) {
    String name = type.getName();
    this.type = type;
    this.isScalar =
        SCALARS.contains(type)
            || Enum.class.isAssignableFrom(type)
            || (type.getPackageName().equals("java.time")
                && !Clock.class.isAssignableFrom(type)
                && !Throwable.class.isAssignableFrom(type));
    this.isLazy =
        name.contains("$HibernateProxy")
            || name.startsWith("org.hibernate.collection.")
            || name.startsWith("org.eclipse.persistence.indirection.");
    this.overridesEquals = hasOwnEquals(type);
    this.whyNotPlainData = collectFields();
    this.layoutHash =
        fields.stream()
            .map(field -> field.getName() + " " + field.getType().getName())
            .toList()
            .hashCode();
  }

  /** Returns the instance fields in the same order on every JVM. Throws unless plain data. */
  List<Field> fields() throws UnfitException {
    if (whyNotPlainData != null) {
      throw UnfitException.ofType(type, whyNotPlainData);
    }
    return fields;
  }

  boolean isPlainData() {
    return whyNotPlainData == null;
  }

  /** Returns the fields of the class and its superclasses, up to the first that is inaccessible. */
  List<Field> accessibleFields() {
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

  /** Fills {@link #fields}. Returns why the class is not plain data, or null if it is. */
  private @Nullable String collectFields() {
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
      List<Field> declared = new ArrayList<>(List.of(owner.getDeclaredFields()));
      declared.removeIf(field -> Modifier.isStatic(field.getModifiers()));
      declared.sort(Comparator.comparing(Field::getName));
      for (Field field : declared) {
        if (field.getName().startsWith("this$")) {
          return "is an inner class; make it static";
        }
        if (isJdk(owner) || !field.trySetAccessible()) {
          return "has fields in " + owner.getName() + " that are closed to reflection";
        }
      }
      fields.addAll(declared);
    }
    return null;
  }

  private static boolean hasOwnEquals(Class<?> type) {
    try {
      return type.getMethod("equals", Object.class).getDeclaringClass() != Object.class;
    } catch (NoSuchMethodException e) {
      return false;
    }
  }
}
