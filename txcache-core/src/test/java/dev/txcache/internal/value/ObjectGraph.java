package dev.txcache.internal.value;

import java.lang.invoke.MethodHandles;
import java.lang.reflect.Array;
import java.lang.reflect.Field;
import java.lang.reflect.Member;
import java.lang.reflect.Modifier;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Set;

/**
 * Adds up every object that is reachable from another, the JDK's private ones included, as HotSpot
 * lays them out with compressed references.
 */
final class ObjectGraph {
  private static final MethodHandles.Lookup TRUSTED = trustedLookup();
  private static final Map<Class<?>, Integer> NOT_FOUR_BYTES =
      Map.of(
          boolean.class, 1,
          byte.class, 1,
          char.class, 2,
          short.class, 2,
          long.class, 8,
          double.class, 8);

  private final Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());

  /** Returns the bytes of the objects that no earlier call has reached. */
  long add(Object root) throws Throwable {
    long total = 0;
    Deque<Object> unvisited = new ArrayDeque<>();
    for (Object next = root; next != null; next = unvisited.poll()) {
      if (!(next instanceof Class || next instanceof Member) && seen.add(next)) {
        total += (visit(next, unvisited) + 7) & ~7;
      }
    }
    return total;
  }

  private static long visit(Object object, Deque<Object> unvisited) throws Throwable {
    Class<?> type = object.getClass();
    if (type.isArray()) {
      for (Object element : object instanceof Object[] elements ? elements : new Object[0]) {
        if (element != null) {
          unvisited.add(element);
        }
      }
      return 16L + (long) Array.getLength(object) * bytes(type.getComponentType());
    }
    long bytes = 12;
    for (; type != null; type = type.getSuperclass()) {
      for (Field field : type.getDeclaredFields()) {
        if (!Modifier.isStatic(field.getModifiers())) {
          bytes += bytes(field.getType());
          Object content = TRUSTED.unreflectGetter(field).invoke(object);
          if (content != null && !field.getType().isPrimitive()) {
            unvisited.add(content);
          }
        }
      }
    }
    return bytes;
  }

  private static int bytes(Class<?> slot) {
    return NOT_FOUR_BYTES.getOrDefault(slot, 4);
  }

  private static MethodHandles.Lookup trustedLookup() {
    try {
      Class<?> type = Class.forName("sun.misc.Unsafe");
      Field only = type.getDeclaredField("theUnsafe");
      only.setAccessible(true);
      Object unsafe = only.get(null);
      Field lookup = MethodHandles.Lookup.class.getDeclaredField("IMPL_LOOKUP");
      return (MethodHandles.Lookup)
          type.getMethod("getObject", Object.class, long.class)
              .invoke(
                  unsafe,
                  type.getMethod("staticFieldBase", Field.class).invoke(unsafe, lookup),
                  type.getMethod("staticFieldOffset", Field.class).invoke(unsafe, lookup));
    } catch (ReflectiveOperationException e) {
      throw new IllegalStateException(e);
    }
  }
}
