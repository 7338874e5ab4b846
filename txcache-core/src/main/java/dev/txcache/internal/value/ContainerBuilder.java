package dev.txcache.internal.value;

import java.lang.reflect.Constructor;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Hashtable;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds containers like a given one from their contents.
 *
 * @param prototype the empty container that it keeps and clones, if it does
 */
record ContainerBuilder(Function<@Nullable Object[], Object> build, @Nullable Object prototype) {
  /** These have no public clone(), or one that keeps the original's capacity, however large. */
  @SuppressWarnings("JdkObsolete") // the caller's choice of type
  private static final Map<Class<?>, Supplier<Object>> CONSTRUCTORS =
      Map.of(
          ConcurrentHashMap.class, ConcurrentHashMap::new,
          ArrayDeque.class, ArrayDeque::new,
          Hashtable.class, Hashtable::new,
          IdentityHashMap.class, IdentityHashMap::new);

  static ContainerBuilder like(Object original) {
    Class<?> type = original.getClass();
    if (type == ArrayList.class) {
      return new ContainerBuilder(contents -> new ArrayList<>(Arrays.asList(contents)), null);
    }
    if (type == HashMap.class) {
      int capacity = capacityThatOrders(((Map<?, ?>) original).keySet());
      return filling(() -> new HashMap<>(capacity), null);
    }
    if (type == HashSet.class) {
      int capacity = capacityThatOrders((Set<?>) original);
      return filling(() -> new HashSet<>(capacity), null);
    }
    Supplier<Object> constructor = isSpringsRow(type) ? rowsLike(original) : CONSTRUCTORS.get(type);
    if (constructor != null) {
      return filling(constructor, null);
    }
    if (!Containers.canClone(type)) {
      return new ContainerBuilder(standIn(original), null);
    }
    Object cleared = Containers.cloneOf(original);
    if (cleared instanceof Map<?, ?> map) {
      map.clear();
    } else {
      ((Collection<?>) cleared).clear();
    }
    // A clone of that lacks the room that the contents took.
    Object prototype = Containers.cloneOf(cleared);
    return filling(() -> Containers.cloneOf(prototype), prototype);
  }

  static boolean isSpringsRow(Class<?> type) {
    return type.getName().equals("org.springframework.util.LinkedCaseInsensitiveMap");
  }

  private static ContainerBuilder filling(Supplier<Object> empty, @Nullable Object prototype) {
    return new ContainerBuilder(contents -> Containers.fill(empty.get(), contents), prototype);
  }

  /**
   * A hash table iterates by bucket, and so in an order that depends on its capacity. Returns the
   * least that gives this order, unless the table was nearly empty.
   */
  private static int capacityThatOrders(Set<?> keys) {
    int[] hashes = new int[keys.size()];
    int count = 0;
    for (Object key : keys) {
      int hash = key == null ? 0 : key.hashCode();
      hashes[count++] = hash ^ (hash >>> 16);
    }
    int least = 1;
    while (least * 3L < count * 4L) {
      least *= 2;
    }
    for (int capacity = least; capacity <= Math.max(4096, 16L * least); capacity *= 2) {
      int ordered = 1;
      while (ordered < count
          && (hashes[ordered - 1] & (capacity - 1)) <= (hashes[ordered] & (capacity - 1))) {
        ordered++;
      }
      if (ordered >= count) {
        return capacity;
      }
    }
    return least;
  }

  /** The clone of a row of Spring's JDBC keeps the original, and asks it which keys it has. */
  private static Supplier<Object> rowsLike(Object row) {
    Object locale = ContainerKind.locale(row);
    try {
      Constructor<?> constructor = row.getClass().getConstructor(Locale.class);
      return () -> {
        try {
          return constructor.newInstance(locale);
        } catch (ReflectiveOperationException e) {
          throw new IllegalStateException(e);
        }
      };
    } catch (NoSuchMethodException e) {
      throw new IllegalStateException(e);
    }
  }

  private static Function<@Nullable Object[], Object> standIn(Object like) {
    if (Containers.isImmutableSubList(like)) {
      return contents -> Arrays.stream(contents).toList().subList(0, contents.length);
    }
    boolean readOnly =
        Containers.isImmutable(like) || like.getClass().getName().contains("Unmodifiable");
    if (like instanceof Map) {
      return contents -> {
        Map<?, ?> map = Containers.fill(new LinkedHashMap<>(), contents);
        return readOnly ? Collections.unmodifiableMap(map) : map;
      };
    }
    if (like instanceof Set) {
      return contents -> {
        Set<?> set = Containers.fill(new LinkedHashSet<>(), contents);
        return readOnly ? Collections.unmodifiableSet(set) : set;
      };
    }
    return contents -> {
      List<?> list = new ArrayList<>(Arrays.asList(contents));
      return readOnly ? Collections.unmodifiableList(list) : list;
    };
  }
}
