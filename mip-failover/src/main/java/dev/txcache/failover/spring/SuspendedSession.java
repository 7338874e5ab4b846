package dev.txcache.failover.spring;

import jakarta.persistence.EntityManager;
import java.util.Arrays;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import org.hibernate.Session;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.engine.spi.EntityEntry;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.persister.entity.EntityPersister;
import org.hibernate.type.Type;
import org.jspecify.annotations.Nullable;

/**
 * The session of open-in-view, while a request runs in a session of its own. Nothing flushes its
 * entities, so a change to one that the request has not merged would be lost.
 */
final class SuspendedSession {
  private final SessionImplementor session;
  private final Set<Object> changedEarlier = Collections.newSetFromMap(new IdentityHashMap<>());

  /**
   * Takes whether the changes that it already has are the request's too, as a form's binding is.
   */
  SuspendedSession(EntityManager manager, boolean ownsEarlierChanges) {
    session = manager.unwrap(SessionImplementor.class);
    if (!ownsEarlierChanges) {
      for (Map.Entry<Object, EntityEntry> each : entities()) {
        if (hasUnmergedChange(each.getKey(), each.getValue(), null)) {
          changedEarlier.add(each.getKey());
        }
      }
    }
  }

  void checkNothingIsLost(Session ofRequest) {
    PersistenceContext merged =
        ofRequest.unwrap(SessionImplementor.class).getPersistenceContextInternal();
    for (Map.Entry<Object, EntityEntry> each : entities()) {
      EntityEntry entry = each.getValue();
      if (!changedEarlier.contains(each.getKey())
          && hasUnmergedChange(each.getKey(), entry, merged.getEntity(entry.getEntityKey()))) {
        throw new IllegalStateException(
            "An @ExactlyOnce method has changed a %s that was loaded before its transaction, so the change would be lost. Load the entity inside the method, or save it there."
                .formatted(entry.getEntityName()));
      }
    }
  }

  private Map.Entry<Object, EntityEntry>[] entities() {
    return session.getPersistenceContextInternal().reentrantSafeEntityEntries();
  }

  /** A changed collection is taken as merged if the request has its owner at all. */
  private boolean hasUnmergedChange(Object entity, EntityEntry entry, @Nullable Object copy) {
    Object[] loaded = entry.getLoadedState();
    if (loaded == null) {
      return false;
    }
    EntityPersister persister = entry.getPersister();
    Object[] values = persister.getValues(entity);
    int[] dirty =
        Objects.requireNonNullElse(
            persister.findDirty(values, loaded, entity, session), new int[0]);
    if (copy == null) {
      return dirty.length > 0
          || Arrays.stream(values)
              .anyMatch(value -> value instanceof PersistentCollection<?> held && held.isDirty());
    }
    Object[] copied = persister.getValues(copy);
    Type[] types = persister.getPropertyTypes();
    return Arrays.stream(dirty)
        .anyMatch(
            i ->
                !types[i].isCollectionType()
                    && !types[i].isEqual(values[i], copied[i], session.getFactory()));
  }
}
