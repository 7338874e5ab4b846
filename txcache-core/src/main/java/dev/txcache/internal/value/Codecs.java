package dev.txcache.internal.value;

import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** An application's codecs, by the class that they handle. Thread-safe. */
public final class Codecs {
  private final List<Codec> all;
  private final Map<Class<?>, Optional<Codec>> preferredByType = new ConcurrentHashMap<>();
  private final List<Predicate<Class<?>>> entityTypes = new CopyOnWriteArrayList<>();

  public Codecs(List<Codec> all) {
    this.all = new CopyOnWriteArrayList<>(all);
  }

  /** Adds a codec that becomes known only after the data source has been created. */
  public void add(Codec codec) {
    all.add(codec);
    preferredByType.clear();
  }

  /**
   * Registers a test for entity classes, which {@link Value#holdsEntity} reflects for values
   * captured from now on. The test receives the exact class of every object, and must be fast.
   */
  public void addEntityTypes(Predicate<Class<?>> isEntity) {
    entityTypes.add(isEntity);
  }

  public boolean hasEntityTypes() {
    return !entityTypes.isEmpty();
  }

  boolean isEntity(Class<?> type) {
    for (Predicate<Class<?>> isEntity : entityTypes) {
      if (isEntity.test(type)) {
        return true;
      }
    }
    return false;
  }

  @Nullable Codec preferred(Class<?> type) {
    return all.isEmpty()
        ? null
        : preferredByType.computeIfAbsent(type, absent -> find(type, false)).orElse(null);
  }

  @Nullable Codec lastResort(Class<?> type) {
    return find(type, true).orElse(null);
  }

  private Optional<Codec> find(Class<?> type, boolean lastResort) {
    return all.stream().filter(c -> c.isLastResort() == lastResort && c.handles(type)).findFirst();
  }
}
