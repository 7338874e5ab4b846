package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import jakarta.persistence.EntityManagerFactory;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Finds the mapper for each JPA persistence unit. */
final class JpaAdapters {
  private JpaAdapters() {}

  static List<OrmAdapter> in(ListableBeanFactory beans) {
    boolean hasHibernate = ClassUtils.isPresent("org.hibernate.Session", null);
    return beans.getBeanProvider(EntityManagerFactory.class).stream()
        .map(factory -> hasHibernate ? HibernateAdapter.of(factory, beans) : null)
        .map(mapper -> mapper == null ? new Unsupported() : mapper)
        .toList();
  }

  /** Other providers keep a shared cache by default, and give no way around their contexts. */
  private static final class Unsupported implements OrmAdapter {
    @Override
    public Explanation whyNotCached() {
      return Reason.OTHER_JPA_PROVIDER;
    }

    @Override
    public @Nullable Object isolate(
        OrmAdapter.Miss miss, @Nullable Object scope, Body<Throwable> body) throws Throwable {
      return body.run();
    }
  }
}
