package dev.txcache.internal.value;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the constants that a class declares of itself, such as a Kotlin object. Callers may compare
 * one by identity, so it is never copied, and on another JVM it must be that JVM's own.
 */
final class Constants {
  private static final ClassValue<List<Field>> CANDIDATES =
      new ClassValue<>() {
        @Override
        protected List<Field> computeValue(Class<?> type) {
          List<Field> found = new ArrayList<>();
          List<Class<?>> owners = new ArrayList<>(List.of(type.getInterfaces()));
          for (Class<?> owner = type; owner != null; owner = owner.getSuperclass()) {
            owners.add(owner);
          }
          for (Class<?> owner : owners) {
            for (Field field : Shape.isJdk(owner) ? new Field[0] : owner.getDeclaredFields()) {
              if (isConstant(field)
                  && field.getType().isAssignableFrom(type)
                  && field.trySetAccessible()) {
                found.add(field);
              }
            }
          }
          return found;
        }
      };

  private Constants() {}

  static @Nullable Field holding(Object value) {
    for (Field field : CANDIDATES.get(value.getClass())) {
      if (Shape.read(field, value) == value) {
        return field;
      }
    }
    return null;
  }

  static Object named(Class<?> owner, String name) throws ReflectiveOperationException {
    Field field = owner.getDeclaredField(name);
    field.setAccessible(true);
    return field.get(null);
  }

  private static boolean isConstant(Field field) {
    return Modifier.isStatic(field.getModifiers()) && Modifier.isFinal(field.getModifiers());
  }
}
