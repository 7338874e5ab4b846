package dev.txcache.internal.value;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import java.io.Serializable;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.Spliterator;
import org.jspecify.annotations.Nullable;

/**
 * Looks into the JDK's views. A plain container can stand in for most. One that does not find its
 * keys by {@code equals} must be made again around a copy of what it wraps.
 */
final class Views {
  /** The methods of {@link Collections} that make views, by the name of the view's class. */
  private static final Map<String, Method> MAKERS =
      Arrays.stream(Collections.class.getMethods())
          .filter(method -> method.getName().matches("(unmodifiable|synchronized).*"))
          .collect(toMap(Views::classMadeBy, method -> method));

  private Views() {}

  /** Returns whether a plain list, set or map of the same contents would do the same. */
  static boolean canHaveStandIn(Object container) {
    Class<?> type = container.getClass();
    if (container instanceof List || Containers.isImmutable(container)) {
      return true;
    }
    if (container instanceof SortedSet
        || container instanceof SortedMap
        || type.getNestHost() == IdentityHashMap.class
        || type.getName().startsWith("java.util.Collections$UnmodifiableSequenced")) {
      return false;
    }
    if (!Shape.isJdk(type)) {
      return Shape.of(type).isLazy;
    }
    Object wrapped = wrapped(container);
    if (wrapped != null) {
      return canHaveStandIn(wrapped);
    }
    Collection<?> keys =
        container instanceof Map<?, ?> map ? map.keySet() : (Collection<?>) container;
    return !keys.spliterator().hasCharacteristics(Spliterator.SORTED);
  }

  /** Returns what this wraps, if it is a view that can have no stand-in. */
  static @Nullable Object original(Object value) {
    return isWrapper(value) && !canHaveStandIn(value) ? wrapped(value) : null;
  }

  static boolean canMake(Class<?> view) {
    return MAKERS.containsKey(view.getName());
  }

  static Object make(Class<?> view, @Nullable Object original) {
    try {
      return requireNonNull(MAKERS.get(view.getName())).invoke(null, original);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static boolean isWrapper(Object value) {
    return value.getClass().getNestHost() == Collections.class
        && (value instanceof Collection || value instanceof Map)
        && value instanceof Serializable
        && !Containers.isImmutable(value);
  }

  /** Returns null, too, for what puts another object in its place when it is serialized. */
  private static @Nullable Object wrapped(Object container) {
    Object first = isWrapper(container) ? SerialFields.of(container).get(0) : null;
    return first instanceof Collection || first instanceof Map ? first : null;
  }

  private static String classMadeBy(Method maker) {
    String name = maker.getName();
    return "java.util.Collections$" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
  }
}
