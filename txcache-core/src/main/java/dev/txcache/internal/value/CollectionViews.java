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
 * Handles the JDK's views, such as {@code Collections.unmodifiableSet}. A plain container can
 * replace most. A view that does not find its keys by {@code equals}, such as a sorted one, must be
 * recreated around a copy of the container that it wraps.
 */
final class CollectionViews {
  /** The methods of {@link Collections} that create views, by the name of the view's class. */
  private static final Map<String, Method> FACTORIES =
      Arrays.stream(Collections.class.getMethods())
          .filter(method -> method.getName().matches("(unmodifiable|synchronized).*"))
          .collect(toMap(CollectionViews::viewClassOf, method -> method));

  private CollectionViews() {}

  /** Returns whether a plain list, set or map with the same contents would behave the same. */
  static boolean isReplaceable(Object container) {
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
    if (!ClassInfo.isJdk(type)) {
      return ClassInfo.of(type).isLazy;
    }
    Object wrapped = backingContainer(container);
    if (wrapped != null) {
      return isReplaceable(wrapped);
    }
    Collection<?> keys =
        container instanceof Map<?, ?> map ? map.keySet() : (Collection<?>) container;
    return !keys.spliterator().hasCharacteristics(Spliterator.SORTED);
  }

  /** Returns the wrapped container if the value is a view that is not replaceable, or else null. */
  static @Nullable Object unwrap(Object value) {
    return isView(value) && !isReplaceable(value) ? backingContainer(value) : null;
  }

  static boolean canWrap(Class<?> view) {
    return FACTORIES.containsKey(view.getName());
  }

  static Object wrap(Class<?> view, @Nullable Object original) {
    try {
      return requireNonNull(FACTORIES.get(view.getName())).invoke(null, original);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  private static boolean isView(Object value) {
    return value.getClass().getNestHost() == Collections.class
        && (value instanceof Collection || value instanceof Map)
        && value instanceof Serializable
        && !Containers.isImmutable(value);
  }

  /** Returns the wrapped container, or null for a non-view or a view with a serialization proxy. */
  private static @Nullable Object backingContainer(Object container) {
    Object first = isView(container) ? SerialFields.of(container).get(0) : null;
    return first instanceof Collection || first instanceof Map ? first : null;
  }

  private static String viewClassOf(Method factory) {
    String name = factory.getName();
    return "java.util.Collections$" + Character.toUpperCase(name.charAt(0)) + name.substring(1);
  }
}
