package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.value.Value;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceException;
import java.util.Arrays;
import java.util.Collection;
import java.util.Set;
import java.util.stream.Collectors;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.hibernate.SessionBuilder;
import org.hibernate.SessionEventListener;
import org.hibernate.SessionFactory;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.proxy.HibernateProxy;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Keeps a miss out of its caller's persistence context.
 *
 * <p>An entity that is already in the context is returned as it is, even by a query that has just
 * read a newer row. So the miss runs in a session of its own, on the caller's connection, and its
 * result is as detached as a hit's. A result that cannot outlive that session is made again in the
 * caller's.
 */
final class HibernateMapper implements Mapper {
  /** Hibernate's own, for {@code @TenantId}. Its tenant is part of the key. */
  private static final String TENANT_FILTER = "_tenantId";

  private final EntityManagerFactory key;
  private final Set<Class<?>> entities;
  private final SessionFactoryImplementor factory;
  private final Set<String> filters;
  private final boolean hasSharedCache;

  private HibernateMapper(EntityManagerFactory key, SessionFactoryImplementor factory) {
    this.key = key;
    this.factory = factory;
    this.filters =
        factory.getDefinedFilterNames().stream()
            .filter(name -> !name.equals(TENANT_FILTER))
            .collect(Collectors.toSet());
    this.entities =
        key.getMetamodel().getEntities().stream()
            .map(type -> type.getJavaType())
            .collect(Collectors.toSet());
    this.hasSharedCache = !factory.getCache().getCacheRegionNames().isEmpty();
  }

  /** Returns null if the factory is another provider's. */
  static @Nullable Mapper of(EntityManagerFactory factory) {
    try {
      return new HibernateMapper(factory, factory.unwrap(SessionFactoryImplementor.class));
    } catch (PersistenceException e) {
      return null;
    }
  }

  @Override
  public @Nullable String obstacle() {
    if (hasSharedCache) {
      return "may use Hibernate's second-level cache, which hides reads";
    }
    EntityManagerHolder holder = filters.isEmpty() ? null : bound();
    for (String filter : filters) {
      if (holder == null
          ? factory.getFilterDefinition(filter).isAutoEnabled()
          : session(holder).getEnabledFilter(filter) != null) {
        return "runs with Hibernate's filter " + filter + " enabled, which is not in its key";
      }
    }
    return null;
  }

  @Override
  public @Nullable Object tenant() {
    CurrentTenantIdentifierResolver<?> resolver = factory.getCurrentTenantIdentifierResolver();
    if (resolver == null) {
      return null;
    }
    EntityManagerHolder holder = bound();
    Object current = resolver.resolveCurrentTenantIdentifier();
    // A session keeps the tenant that it was opened for, and one opened inside the call would not.
    return Arrays.asList(
        current, holder == null ? current : session(holder).getTenantIdentifierValue());
  }

  @Override
  public @Nullable Object isolate(
      Mapper.Miss miss, @Nullable Object[] argumentsOutsideKey, Body<Throwable> body)
      throws Throwable {
    EntityManagerHolder outer = bound();
    if (outer == null) {
      return body.run();
    }
    if (outer.getClass() != EntityManagerHolder.class && !(outer instanceof Inner)) {
      miss.stayAttached("shares a native Hibernate session, which can hide reads");
    }
    String reason = miss.whyAttached();
    if (Arrays.stream(argumentsOutsideKey).anyMatch(this::isEntity)) {
      reason = "is given an entity, whose loaded state is not in its key";
    }
    if (reason == null) {
      long commits = ThreadState.current().commits();
      Object result = runApart(outer, miss, body);
      reason = miss.whyAttached();
      if (reason == null || ThreadState.current().commits() != commits) {
        return result;
      }
    }
    ThreadState.current().spoil(reason);
    return body.run();
  }

  private @Nullable Object runApart(
      EntityManagerHolder outer, Mapper.Miss miss, Body<Throwable> body) throws Throwable {
    long commits = ThreadState.current().commits();
    boolean inTransaction = session(outer).isJoinedToTransaction();
    Session inner = open(session(outer), inTransaction);
    boolean outlivesCall = false;
    TransactionSynchronizationManager.unbindResource(key);
    TransactionSynchronizationManager.bindResource(key, new Inner(inner, inTransaction));
    try {
      Object result = body.run();
      String reason =
          isEmpty(inner) && !(result instanceof AutoCloseable) ? null : miss.whyUnfit(result);
      if (ThreadState.current().commits() != commits) {
        // It cannot be made again, so what it has yet to load needs this session.
        outlivesCall = reason != null;
        reason = Reasons.WRITES;
      } else if (reason == null
          && miss.isShadowed()
          && Value.holdsAny(result, entities::contains)) {
        reason = "returns entities, which would be detached were it not for shadow mode";
      }
      if (reason != null) {
        miss.stayAttached(reason);
      }
      return result;
    } finally {
      TransactionSynchronizationManager.unbindResourceIfPossible(key);
      TransactionSynchronizationManager.bindResource(key, outer);
      if (outlivesCall) {
        session(outer)
            .addEventListeners(
                new SessionEventListener() {
                  @Override
                  public void end() {
                    close(inner);
                  }
                });
      } else {
        close(inner);
      }
    }
  }

  /** Without clearing, its proxies could still load through the shared connection. */
  private static void close(Session inner) {
    if (inner.isOpen()) {
      try (inner) {
        inner.clear();
      }
    }
  }

  private boolean isEntity(@Nullable Object argument) {
    return argument instanceof HibernateProxy
        || (argument != null && entities.contains(argument.getClass()))
        || (argument instanceof Collection<?> elements
            && elements.stream().anyMatch(this::isEntity));
  }

  /** It never borrows a second connection while its caller holds one, which could deadlock. */
  private Session open(SessionImplementor outer, boolean inTransaction) {
    if (inTransaction) {
      Session inner = outer.sessionWithOptions().connection().openSession();
      inner.setDefaultReadOnly(true);
      inner.setHibernateFlushMode(FlushMode.MANUAL);
      return inner;
    }
    SessionBuilder builder = ((SessionFactory) factory).withOptions();
    if (outer.getTenantIdentifierValue() != null) {
      builder = builder.tenantIdentifier(outer.getTenantIdentifierValue());
    }
    if (outer.getJdbcCoordinator().getLogicalConnection().isPhysicallyConnected()) {
      builder =
          builder.connection(
              outer.getJdbcCoordinator().getLogicalConnection().getPhysicalConnection());
    }
    return builder.openSession();
  }

  private @Nullable EntityManagerHolder bound() {
    return (EntityManagerHolder) TransactionSynchronizationManager.getResource(key);
  }

  private static SessionImplementor session(EntityManagerHolder holder) {
    return holder.getEntityManager().unwrap(SessionImplementor.class);
  }

  private static boolean isEmpty(Session session) {
    PersistenceContext context =
        session.unwrap(SessionImplementor.class).getPersistenceContextInternal();
    return context.getNumberOfManagedEntities() == 0 && context.getCollectionEntriesSize() == 0;
  }

  /**
   * Lets Spring's transaction manager see that the inner session is in the caller's transaction.
   */
  private static final class Inner extends EntityManagerHolder {
    Inner(EntityManager session, boolean inTransaction) {
      super(session);
      setTransactionActive(inTransaction);
      setSynchronizedWithTransaction(inTransaction);
    }
  }
}
