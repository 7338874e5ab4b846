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
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Builds containers of the same class and settings as a given one, from their contents.
 *
 * @param prototype the empty container that {@code build} retains and clones, or null
 */
record ContainerBuilder(Function<@Nullable Object[], Object> build, @Nullable Object prototype) {
  /** These classes have no public clone(), or one that keeps the original's whole capacity. */
  @SuppressWarnings("JdkObsolete") // the caller's choice of type
  private static final Map<Class<?>, Supplier<Object>> CONSTRUCTORS =
      Map.of(
          ConcurrentHashMap.class, ConcurrentHashMap::new,
          ArrayDeque.class, ArrayDeque::new,
          Hashtable.class, Hashtable::new,
          IdentityHashMap.class, IdentityHashMap::new);

  static ContainerBuilder of(Object original) {
    Class<?> type = original.getClass();
    if (type == ArrayList.class) {
      return new ContainerBuilder(contents -> new ArrayList<>(Arrays.asList(contents)), null);
    }
    if (type == HashMap.class) {
      int capacity = capacityForSameOrder(((Map<?, ?>) original).keySet());
      return filling(() -> new HashMap<>(capacity), null);
    }
    if (type == HashSet.class) {
      int capacity = capacityForSameOrder((Set<?>) original);
      return filling(() -> new HashSet<>(capacity), null);
    }
    Supplier<Object> constructor =
        isSpringRow(type)
            ? springRows(type, ContainerKind.locale(original))
            : CONSTRUCTORS.get(type);
    if (constructor != null) {
      return filling(constructor, null);
    }
    if (!Containers.canClone(type)) {
      return new ContainerBuilder(plainReplacement(original), null);
    }
    Object cleared = Containers.cloneOf(original);
    if (cleared instanceof Map<?, ?> map) {
      map.clear();
    } else {
      ((Collection<?>) cleared).clear();
    }
    // A cleared container keeps its capacity, but a clone of it does not.
    Object prototype = Containers.cloneOf(cleared);
    return filling(() -> Containers.cloneOf(prototype), prototype);
  }

  static boolean isSpringRow(Class<?> type) {
    return type.getName().equals("org.springframework.util.LinkedCaseInsensitiveMap");
  }

  private static ContainerBuilder filling(Supplier<Object> empty, @Nullable Object prototype) {
    return new ContainerBuilder(contents -> Containers.fill(empty.get(), contents), prototype);
  }

  /**
   * Returns the smallest capacity at which a hash table iterates over the keys in their current
   * order, which depends on their buckets. For a nearly empty table it gives up on the order.
   */
  private static int capacityForSameOrder(Set<?> keys) {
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

  /** Constructs Spring JDBC's rows, since a row's clone keeps consulting the original for keys. */
  static Supplier<Object> springRows(Class<?> type, Object locale) {
    try {
      Constructor<?> constructor = type.getConstructor(Locale.class);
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

  private static Function<@Nullable Object[], Object> plainReplacement(Object original) {
    if (Containers.isImmutableSubList(original)) {
      return contents -> Arrays.stream(contents).toList().subList(0, contents.length);
    }
    boolean readOnly =
        Containers.isImmutable(original) || original.getClass().getName().contains("Unmodifiable");
    if (original instanceof Map) {
      ContainerKind kind = readOnly ? ContainerKind.READ_ONLY_MAP : ContainerKind.LINKED_MAP;
      return contents -> kind.build(null, contents);
    }
    if (original instanceof Set) {
      ContainerKind kind = readOnly ? ContainerKind.READ_ONLY_SET : ContainerKind.LINKED_SET;
      return contents -> kind.build(null, contents);
    }
    return contents -> {
      List<?> list = new ArrayList<>(Arrays.asList(contents));
      return readOnly ? Collections.unmodifiableList(list) : list;
    };
  }
}
