package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.Engine;
import dev.txcache.spring.internal.mapping.OrmAdapter;
import dev.txcache.spring.internal.security.CallerWatcher;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;

/** The application's libraries that give a method inputs which its SQL does not show. */
record Libraries(List<OrmAdapter> adapters, @Nullable CallerWatcher security) {
  static Libraries in(ListableBeanFactory beans) {
    return new Libraries(
        OrmAdapter.in(beans), beans.getBeanProvider(CallerWatcher.class).getIfAvailable());
  }

  /** Tells an engine what an entity is, and who a caller is. */
  void register(Engine engine) {
    if (!adapters.isEmpty()) {
      engine.codecs().addEntityTypes(this::isEntity);
    }
    if (security != null) {
      engine.identifyCallersBy(security::identity);
    }
  }

  boolean isEntity(Class<?> type) {
    for (int i = 0; i < adapters.size(); i++) {
      if (adapters.get(i).isEntity(type)) {
        return true;
      }
    }
    return false;
  }

  boolean hasOpenContext() {
    for (int i = 0; i < adapters.size(); i++) {
      if (adapters.get(i).hasOpenContext()) {
        return true;
      }
    }
    return false;
  }
}
