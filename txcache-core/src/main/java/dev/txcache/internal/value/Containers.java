package dev.txcache.internal.value;

import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Queue;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Takes collections and maps apart, and builds them again. Map contents alternate key and value.
 */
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

  /** Callers can know one of these only by its interface, so any plain container can stand in. */
  private static boolean isJdkView(Object value) {
    return Shape.isJdk(value.getClass())
        && !Modifier.isPublic(value.getClass().getModifiers())
        && !(value instanceof SortedSet || value instanceof SortedMap || value instanceof Queue)
        && !ignoresCase(value);
  }

  /** A view hides what it wraps, and the rows of Spring's JDBC are maps that ignore case. */
  private static boolean ignoresCase(Object view) {
    Collection<?> keys = view instanceof Map<?, ?> map ? map.keySet() : (Collection<?>) view;
    if (view instanceof List || isImmutable(view)) {
      return false;
    }
    for (Object key : keys) {
      if (!(key instanceof String text)) {
        return false;
      }
      String upper = text.toUpperCase(Locale.ROOT);
      String other = upper.equals(text) ? text.toLowerCase(Locale.ROOT) : upper;
      if (!other.equals(text)) {
        return keys.contains(other) && keys.stream().noneMatch(other::equals);
      }
    }
    return false;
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

  static Function<@Nullable Object[], Object> builder(Object like) {
    Class<?> type = like.getClass();
    if (type == ArrayList.class) {
      return contents -> new ArrayList<>(Arrays.asList(contents));
    }
    if (type == ConcurrentHashMap.class) {
      return contents -> fill(new ConcurrentHashMap<>(), contents);
    }
    Method clone = CLONES.get(type).orElse(null);
    if (clone != null) {
      Object empty = invoke(clone, like);
      if (empty instanceof Map<?, ?> map) {
        map.clear();
      } else {
        ((Collection<?>) empty).clear();
      }
      return contents -> fill(invoke(clone, empty), contents);
    }
    return standIn(like, isImmutable(like) || type.getName().contains("Unmodifiable"));
  }

  private static Function<@Nullable Object[], Object> standIn(Object like, boolean readOnly) {
    if (like instanceof Map) {
      return contents -> {
        Map<?, ?> map = fill(new LinkedHashMap<>(), contents);
        return readOnly ? Collections.unmodifiableMap(map) : map;
      };
    }
    if (like instanceof Set) {
      return contents -> {
        Set<?> set = fill(new LinkedHashSet<>(), contents);
        return readOnly ? Collections.unmodifiableSet(set) : set;
      };
    }
    return contents -> {
      List<?> list = new ArrayList<>(Arrays.asList(contents));
      return readOnly ? Collections.unmodifiableList(list) : list;
    };
  }

  @SuppressWarnings("unchecked") // the contents came out of a container like this one
  static <T> T fill(T container, @Nullable Object[] contents) {
    if (container instanceof Map<?, ?> map) {
      for (int i = 0; i < contents.length; i += 2) {
        ((Map<@Nullable Object, @Nullable Object>) map).put(contents[i], contents[i + 1]);
      }
    } else {
      ((Collection<@Nullable Object>) container).addAll(Arrays.asList(contents));
    }
    return container;
  }

  private static Object invoke(Method clone, Object container) {
    try {
      return clone.invoke(container);
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
