package dev.txcache.internal.value;

import java.io.Serializable;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collection;
import java.util.Collections;
import java.util.Comparator;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Properties;
import java.util.Set;
import java.util.SortedMap;
import java.util.SortedSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Walks the objects that one refers to, plain data or not, as far as they can be seen. It loads
 * nothing that is lazy, and does not enter constants.
 */
final class Reachable {
  private static final ClassValue<List<Field>> REFERENCES =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          List<Field> fields = new ArrayList<>();
          for (Class<?> owner = type; !Shape.isJdk(owner); owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
              if (!Modifier.isStatic(field.getModifiers())
                  && !field.getType().isPrimitive()
                  && field.trySetAccessible()) {
                fields.add(field);
              }
            }
          }
          return fields;
        }
      };

  private Reachable() {}

  /** Tests the root and each object beyond it once, until one passes. */
  static boolean anyMatch(Object root, Predicate<Object> test) {
    Set<Object> seen = Collections.newSetFromMap(new IdentityHashMap<>());
    List<@Nullable Object> unvisited = new ArrayList<>();
    unvisited.add(root);
    while (!unvisited.isEmpty()) {
      Object next = unvisited.remove(unvisited.size() - 1);
      if (next != null && seen.add(next)) {
        if (test.test(next)) {
          return true;
        }
        addParts(next, unvisited);
      }
    }
    return false;
  }

  /** Returns the fields of references that the application's classes declare. */
  static List<Field> references(Class<?> type) {
    return REFERENCES.get(type);
  }

  /** Returns whether it is a container that is known by its contents, and not by its fields. */
  static boolean showsContents(Object object) {
    return (object instanceof Collection || object instanceof Map)
        && (Shape.isJdk(object.getClass()) || Containers.isSupported(object));
  }

  private static void addParts(Object owner, List<@Nullable Object> parts) {
    Class<?> type = owner.getClass();
    Shape shape = Shape.of(type);
    if (owner instanceof Object[] array) {
      parts.addAll(Arrays.asList(array));
    } else if (owner instanceof Optional<?> optional) {
      parts.add(optional.orElse(null));
    } else if (showsContents(owner)) {
      parts.addAll(Arrays.asList(Containers.contents(owner)));
      parts.add(owner instanceof SortedSet<?> set ? set.comparator() : null);
      parts.add(owner instanceof SortedMap<?, ?> map ? map.comparator() : null);
    }
    if (Shape.isJdk(type)) {
      if (owner instanceof Serializable
          && (owner instanceof Comparator || owner instanceof Properties || type.isHidden())) {
        parts.addAll(SerialFields.of(owner));
      }
    } else if (!shape.isAtom
        && !shape.isLazy
        && !type.isArray()
        && Constants.holding(owner) == null) {
      references(type).forEach(field -> parts.add(Shape.read(field, owner)));
    }
  }
}
