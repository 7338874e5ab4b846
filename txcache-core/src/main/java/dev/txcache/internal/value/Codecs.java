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
  private final Map<Class<?>, Optional<Codec>> firstChoices = new ConcurrentHashMap<>();
  private final List<Predicate<Class<?>>> entityTypes = new CopyOnWriteArrayList<>();

  public Codecs(List<Codec> all) {
    this.all = new CopyOnWriteArrayList<>(all);
  }

  /** For codecs that are known only after the data source has been made. */
  public void add(Codec codec) {
    all.add(codec);
    firstChoices.clear();
  }

  /**
   * Says which classes are entities, for {@link Value#holdsEntity}. It counts for the values that
   * are captured from now on. The test is given the exact class of each object, and must be quick.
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

  @Nullable Codec firstChoice(Class<?> type) {
    return all.isEmpty()
        ? null
        : firstChoices.computeIfAbsent(type, absent -> find(type, false)).orElse(null);
  }

  @Nullable Codec lastResort(Class<?> type) {
    return find(type, true).orElse(null);
  }

  private Optional<Codec> find(Class<?> type, boolean lastResort) {
    return all.stream().filter(c -> c.isLastResort() == lastResort && c.handles(type)).findFirst();
  }
}
