package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.Engine;
import dev.txcache.spring.internal.mapping.Mapper;
import dev.txcache.spring.internal.security.CallerWatcher;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;

/** The application's libraries that give a method inputs which its SQL does not show. */
record Libraries(List<Mapper> mappers, @Nullable CallerWatcher security) {
  static Libraries in(ListableBeanFactory beans) {
    return new Libraries(
        Mapper.in(beans), beans.getBeanProvider(CallerWatcher.class).getIfAvailable());
  }

  /** Tells an engine what an entity is, and who a caller is. */
  void register(Engine engine) {
    if (!mappers.isEmpty()) {
      engine.codecs().addEntityTypes(this::isEntity);
    }
    if (security != null) {
      engine.identifyCallersBy(security::identity);
    }
  }

  boolean isEntity(Class<?> type) {
    for (int i = 0; i < mappers.size(); i++) {
      if (mappers.get(i).isEntity(type)) {
        return true;
      }
    }
    return false;
  }

  boolean hasOpenContext() {
    for (int i = 0; i < mappers.size(); i++) {
      if (mappers.get(i).hasOpenContext()) {
        return true;
      }
    }
    return false;
  }
}
