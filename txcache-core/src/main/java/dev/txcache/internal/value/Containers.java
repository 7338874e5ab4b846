package dev.txcache.internal.value;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** Takes collections and maps apart, and fills them again. Map contents alternate key and value. */
final class Containers {
  /** A public clone() keeps the class, the comparator and whatever else the container has. */
  private static final ClassValue<Optional<Method>> CLONES =
      new ClassValue<>() {
        @Override
        protected Optional<Method> computeValue(Class<?> type) {
          try {
            Method clone = type.getMethod("clone");
            boolean knowsAllFields = Shape.isJdk(type) || clone.getDeclaringClass() == type;
            return Optional.of(clone).filter(m -> knowsAllFields && m.trySetAccessible());
          } catch (NoSuchMethodException e) {
            return Optional.empty();
          }
        }
      };

  private Containers() {}

  static boolean isSupported(Object value) {
    Class<?> type = value.getClass();
    if (!(value instanceof Collection || value instanceof Map)) {
      return false;
    }
    if (Shape.of(type).isLazy) {
      return isLoaded(value) && !(value instanceof SortedSet || value instanceof SortedMap);
    }
    return CLONES.get(type).isPresent() || type == ConcurrentHashMap.class || isJdkView(value);
  }

  /** Once one of Hibernate's collections has loaded, a plain one can stand in for it. */
  private static boolean isLoaded(Object lazy) {
    try {
      return Boolean.TRUE.equals(lazy.getClass().getMethod("wasInitialized").invoke(lazy));
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  /** Callers can know one of these only by its interface, so a plain container may stand in. */
  private static boolean isJdkView(Object value) {
    return Shape.isJdk(value.getClass())
        && !Modifier.isPublic(value.getClass().getModifiers())
        && !(value instanceof Queue)
        && Views.canHaveStandIn(value);
  }

  static boolean isImmutable(Object container) {
    String name = container.getClass().getName();
    return name.startsWith("java.util.ImmutableCollections$")
        || name.startsWith("java.util.Collections$Empty")
        || name.startsWith("java.util.Collections$Singleton");
  }

  static @Nullable Object[] contents(Object container) {
    if (container instanceof Collection<?> collection) {
      return collection.toArray();
    }
    List<@Nullable Object> contents = new ArrayList<>();
    for (Map.Entry<?, ?> entry : ((Map<?, ?>) container).entrySet()) {
      contents.add(entry.getKey());
      contents.add(entry.getValue());
    }
    return contents.toArray();
  }

  /** Returns whether it can be shared as it is, if its contents can. */
  static boolean isShareable(Object container) {
    return isImmutable(container) && !isImmutableSubList(container);
  }

  /** One of these keeps the whole of its list alive. */
  static boolean isImmutableSubList(Object container) {
    return container.getClass().getName().equals("java.util.ImmutableCollections$SubList");
  }

  static boolean canClone(Class<?> type) {
    return CLONES.get(type).isPresent();
  }

  static Object cloneOf(Object container) {
    try {
      return CLONES.get(container.getClass()).orElseThrow().invoke(container);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }

  /** Throws if it takes for equal some contents that were distinct. */
  @SuppressWarnings("unchecked") // the contents came out of a container like this one
  static <T> T fill(T container, @Nullable Object[] contents) {
    int held;
    if (container instanceof Map<?, ?> map) {
      for (int i = 0; i < contents.length; i += 2) {
        ((Map<@Nullable Object, @Nullable Object>) map).put(contents[i], contents[i + 1]);
      }
      held = 2 * map.size();
    } else {
      Collection<@Nullable Object> collection = (Collection<@Nullable Object>) container;
      collection.addAll(Arrays.asList(contents));
      held = collection.size();
    }
    if (held != contents.length) {
      throw new IllegalStateException("a container's copy has another size");
    }
    return container;
  }
}
