package dev.txcache.spring.internal.mapping;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.core.ResolvableType;
import org.springframework.util.ReflectionUtils;

/** What one cacheable method's type and earlier calls show of its use of JPA. Thread-safe. */
public final class MethodTraits {
  /** Bounds the search of a type that refers to ever larger types. */
  private static final int MAX_TYPES = 500;

  private volatile @Nullable Boolean declaresEntity;

  /** The last result in a persistence context held an entity, or could not outlive that context. */
  volatile boolean resultNeededContext;

  volatile boolean writes;

  private volatile List<String> lateFilters = List.of();

  boolean knowsResultType() {
    return declaresEntity != null;
  }

  void setResultType(ResolvableType type, Predicate<Class<?>> isEntity) {
    declaresEntity = containsEntity(type, isEntity, new HashSet<>());
  }

  /** A forecast. If it is wrongly false, the result shows that, and the method runs again. */
  public boolean mayReturnEntity() {
    return Boolean.TRUE.equals(declaresEntity) || resultNeededContext;
  }

  /** Returns the filters that have changed during a call of the method, sorted by name. */
  List<String> lateFilters() {
    return lateFilters;
  }

  synchronized void addLateFilter(String name) {
    Set<String> all = new TreeSet<>(lateFilters);
    all.add(name);
    lateFilters = List.copyOf(all);
  }

  private static boolean containsEntity(
      ResolvableType type, Predicate<Class<?>> isEntity, Set<String> searched) {
    Class<?> raw = type.toClass();
    if (searched.size() == MAX_TYPES || !searched.add(type.toString())) {
      return false;
    }
    if (isEntity.test(raw)) {
      return true;
    }
    if (raw.isArray()) {
      return containsEntity(type.getComponentType(), isEntity, searched);
    }
    if (raw.isInterface() || raw.getName().startsWith("java.")) {
      return Arrays.stream(type.getGenerics())
          .anyMatch(each -> containsEntity(each, isEntity, searched));
    }
    List<Field> fields = new ArrayList<>();
    ReflectionUtils.doWithFields(
        raw, fields::add, field -> !Modifier.isStatic(field.getModifiers()));
    return fields.stream()
        .anyMatch(
            field -> containsEntity(ResolvableType.forField(field, type), isEntity, searched));
  }
}
