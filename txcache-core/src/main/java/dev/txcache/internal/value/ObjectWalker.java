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
 * Visits the objects that are reachable from a root, plain data or not, as far as reflection
 * allows. It triggers no lazy loading, and does not look inside {@link Singletons}.
 */
final class ObjectWalker {
  private static final ClassValue<List<Field>> REFERENCE_FIELDS =
      ClassInfo.perClass(
          type -> {
            List<Field> fields = new ArrayList<>();
            for (Class<?> owner = type; !ClassInfo.isJdk(owner); owner = owner.getSuperclass()) {
              for (Field field : owner.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())
                    && !field.getType().isPrimitive()
                    && field.trySetAccessible()) {
                  fields.add(field);
                }
              }
            }
            return fields;
          });

  private ObjectWalker() {}

  /** Returns whether the root or an object reachable from it passes the test. Tests each once. */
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

  /** Returns the accessible non-primitive instance fields, except those that the JDK declares. */
  static List<Field> referenceFields(Class<?> type) {
    return REFERENCE_FIELDS.get(type);
  }

  /** Returns whether the object is a collection or map whose elements can safely be listed. */
  static boolean isKnownContainer(Object object) {
    return (object instanceof Collection || object instanceof Map)
        && (ClassInfo.isJdk(object.getClass()) || Containers.isSupported(object));
  }

  private static void addParts(Object owner, List<@Nullable Object> parts) {
    Class<?> type = owner.getClass();
    ClassInfo info = ClassInfo.of(type);
    if (owner instanceof Object[] array) {
      parts.addAll(Arrays.asList(array));
    } else if (owner instanceof Optional<?> optional) {
      parts.add(optional.orElse(null));
    } else if (isKnownContainer(owner)) {
      parts.addAll(Arrays.asList(Containers.contents(owner)));
      parts.add(owner instanceof SortedSet<?> set ? set.comparator() : null);
      parts.add(owner instanceof SortedMap<?, ?> map ? map.comparator() : null);
    }
    if (ClassInfo.isJdk(type)) {
      if (owner instanceof Serializable
          && (owner instanceof Comparator || owner instanceof Properties || type.isHidden())) {
        parts.addAll(SerialFields.of(owner));
      }
    } else if (!info.isScalar
        && !info.isLazy
        && !type.isArray()
        && Singletons.fieldHolding(owner) == null) {
      referenceFields(type).forEach(field -> parts.add(ClassInfo.read(field, owner)));
    }
  }
}
