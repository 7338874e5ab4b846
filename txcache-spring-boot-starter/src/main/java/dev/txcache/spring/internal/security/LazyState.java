package dev.txcache.spring.internal.security;

import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import org.hibernate.collection.spi.PersistentCollection;
import org.hibernate.proxy.HibernateProxy;
import org.jspecify.annotations.Nullable;
import org.springframework.util.ClassUtils;

/** Looks at the associations of a principal that is a JPA entity, and never loads one. */
final class LazyState {
  private static final boolean HAS_HIBERNATE =
      ClassUtils.isPresent("org.hibernate.Session", LazyState.class.getClassLoader());

  private LazyState() {}

  static boolean isLazyType(Class<?> type) {
    return HAS_HIBERNATE
        && (HibernateProxy.class.isAssignableFrom(type)
            || PersistentCollection.class.isAssignableFrom(type));
  }

  /** Returns the loaded contents. If there are none, returns a proxy's id, or null. */
  static @Nullable Object loadedPart(Object lazy) {
    if (lazy instanceof HibernateProxy proxy) {
      return proxy.getHibernateLazyInitializer().isUninitialized()
          ? proxy.getHibernateLazyInitializer().getInternalIdentifier()
          : proxy.getHibernateLazyInitializer().getImplementation();
    } else if (!((PersistentCollection<?>) lazy).wasInitialized()) {
      return null;
    } else if (lazy instanceof Map<?, ?> map) {
      return new HashMap<>(map);
    }
    return lazy instanceof Set<?> set ? new HashSet<>(set) : new ArrayList<>((Collection<?>) lazy);
  }
}
