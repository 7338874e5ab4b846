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

/** Reads and fills containers: collections and maps. A map's contents alternate key and value. */
final class Containers {
  /** Each class's usable public clone(), which preserves its comparator and other settings. */
  private static final ClassValue<Optional<Method>> CLONES =
      ClassInfo.perClass(
          type -> {
            try {
              Method clone = type.getMethod("clone");
              boolean knowsAllFields = ClassInfo.isJdk(type) || clone.getDeclaringClass() == type;
              return Optional.of(clone).filter(m -> knowsAllFields && m.trySetAccessible());
            } catch (NoSuchMethodException e) {
              return Optional.empty();
            }
          });

  private Containers() {}

  static boolean isSupported(Object value) {
    Class<?> type = value.getClass();
    if (!(value instanceof Collection || value instanceof Map)) {
      return false;
    }
    if (ClassInfo.of(type).isLazy) {
      return isLoaded(value) && !(value instanceof SortedSet || value instanceof SortedMap);
    }
    return canClone(type) || type == ConcurrentHashMap.class || isReplaceableView(value);
  }

  /** Returns whether a Hibernate collection has loaded, so that a plain one can replace it. */
  private static boolean isLoaded(Object lazy) {
    try {
      return Boolean.TRUE.equals(lazy.getClass().getMethod("wasInitialized").invoke(lazy));
    } catch (ReflectiveOperationException e) {
      return false;
    }
  }

  /** Callers know a non-public JDK class only by its interface, so a plain one may replace it. */
  private static boolean isReplaceableView(Object value) {
    return ClassInfo.isJdk(value.getClass())
        && !Modifier.isPublic(value.getClass().getModifiers())
        && !(value instanceof Queue)
        && CollectionViews.isReplaceable(value);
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

  /** Returns whether the container needs no copy, provided that its contents need none. */
  static boolean isShareable(Object container) {
    return isImmutable(container) && !isImmutableSubList(container);
  }

  /** Such a sublist keeps its whole backing list alive, so it is copied although immutable. */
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

  /** Adds the contents to an empty container. Throws if it merges any of them as duplicates. */
  @SuppressWarnings("unchecked") // the contents came out of a container like this one
  static <T> T fill(T container, @Nullable Object[] contents) {
    int size;
    if (container instanceof Map<?, ?> map) {
      for (int i = 0; i < contents.length; i += 2) {
        ((Map<@Nullable Object, @Nullable Object>) map).put(contents[i], contents[i + 1]);
      }
      size = 2 * map.size();
    } else {
      Collection<@Nullable Object> collection = (Collection<@Nullable Object>) container;
      collection.addAll(Arrays.asList(contents));
      size = collection.size();
    }
    if (size != contents.length) {
      throw new IllegalStateException("a container's copy has another size");
    }
    return container;
  }
}
