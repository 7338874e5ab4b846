package dev.txcache.internal.value;

import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;
import java.util.IdentityHashMap;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** Looks for an entity inside an object that a codec handles, as far as its fields are open. */
final class EntitySearch {
  /** An object that reaches more than this many is taken to hold one. */
  private static final int MAX_OBJECTS = 100_000;

  private EntitySearch() {}

  static boolean finds(Object root, Codecs codecs) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    Deque<Object> unvisited = new ArrayDeque<>();
    for (Object next = root; next != null; next = unvisited.poll()) {
      if (seen.size() > MAX_OBJECTS || codecs.isEntity(next.getClass())) {
        return true;
      }
      for (Object part : partsOf(next)) {
        if (part != null && !Shape.of(part.getClass()).isAtom && seen.add(part)) {
          unvisited.add(part);
        }
      }
    }
    return false;
  }

  private static @Nullable Object[] partsOf(Object owner) {
    if (owner instanceof Object[] array) {
      return array;
    }
    if (owner instanceof Optional<?> optional) {
      return optional.stream().toArray();
    }
    if (Containers.isSupported(owner)) {
      return Containers.contents(owner);
    }
    return Shape.of(owner.getClass()).openFields().stream()
        .map(field -> Shape.read(field, owner))
        .toArray();
  }
}
