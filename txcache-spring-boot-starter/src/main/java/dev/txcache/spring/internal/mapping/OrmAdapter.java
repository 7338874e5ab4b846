package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import jakarta.persistence.EntityManagerFactory;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/** Adapts a library, such as Hibernate, that can answer from objects it holds without any SQL. */
public interface OrmAdapter {
  /** Returns an adapter for each JPA persistence unit and each MyBatis session factory. */
  static List<OrmAdapter> in(ListableBeanFactory beans) {
    List<OrmAdapter> adapters = new ArrayList<>();
    if (ClassUtils.isPresent("org.springframework.orm.jpa.EntityManagerHolder", null)
        && ClassUtils.isPresent("jakarta.persistence.EntityManagerFactory", null)) {
      boolean hasHibernate = ClassUtils.isPresent("org.hibernate.Session", null);
      for (EntityManagerFactory factory : beans.getBeanProvider(EntityManagerFactory.class)) {
        OrmAdapter hibernate = hasHibernate ? HibernateAdapter.of(factory, beans) : null;
        // Other providers keep a shared cache by default, and give no way around their contexts.
        adapters.add(hibernate == null ? () -> Reason.OTHER_JPA_PROVIDER : hibernate);
      }
    }
    if (ClassUtils.isPresent("org.mybatis.spring.SqlSessionHolder", null)) {
      adapters.addAll(MyBatisAdapter.in(beans));
    }
    return adapters;
  }

  /** Returns why calls on this thread must not use the cache now, or null if they may. */
  @Nullable Explanation whyNotCached();

  /** Returns what the library adds to queries for this caller, to go into the key, or null. */
  default @Nullable Object keyPart(MethodTraits method) {
    return null;
  }

  /** Returns the caller's tenant as the library knows it, or null if it has no tenants. */
  default @Nullable Object tenant() {
    return null;
  }

  /** Returns whether the library sets each connection up for its tenant just before using it. */
  default boolean connectsByTenant() {
    return false;
  }

  /** Returns whether this thread is inside {@link #keyPart} or {@link #tenant}. */
  default boolean isResolving() {
    return false;
  }

  default boolean isEntity(Class<?> type) {
    return false;
  }

  /** Returns whether an entity that is loaded now would still be managed after the call. */
  default boolean hasOpenContext() {
    return false;
  }

  /**
   * Runs a miss so that all it reads comes from SQL, or else keeps its result from being stored.
   *
   * @param keyPart what {@link #keyPart} gave for the call's key
   */
  default @Nullable Object isolate(
      MissBody miss, @Nullable Object keyPart, ThreadState thread, Body<Throwable> body)
      throws Throwable {
    return body.run();
  }
}
