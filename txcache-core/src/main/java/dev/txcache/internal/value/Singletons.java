package dev.txcache.internal.value;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds objects that a static final field of their own class or a supertype holds, such as a Kotlin
 * object. Callers may compare one by identity, so it is never copied, and another JVM uses its own.
 */
final class Singletons {
  private static final ClassValue<List<Field>> CANDIDATES =
      ClassInfo.perClass(
          type -> {
            List<Field> found = new ArrayList<>();
            List<Class<?>> owners = new ArrayList<>(List.of(type.getInterfaces()));
            for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
              owners.add(owner);
            }
            owners.removeIf(ClassInfo::isJdk);
            for (Class<?> owner : owners) {
              for (Field field : owner.getDeclaredFields()) {
                if (Modifier.isStatic(field.getModifiers())
                    && Modifier.isFinal(field.getModifiers())
                    && field.getType().isAssignableFrom(type)
                    && field.trySetAccessible()) {
                  found.add(field);
                }
              }
            }
            return found;
          });

  private Singletons() {}

  static @Nullable Field fieldHolding(Object value) {
    for (Field field : CANDIDATES.get(value.getClass())) {
      if (ClassInfo.read(field, value) == value) {
        return field;
      }
    }
    return null;
  }

  static Object read(Class<?> owner, String name) throws ReflectiveOperationException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(null);
  }
}
