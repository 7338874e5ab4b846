package dev.txcache.spring.internal.mapping;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.Set;
import org.hibernate.SessionBuilder;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Keeps a miss out of its caller's persistence context.
 *
 * <p>An entity that is already in the context is returned as it is, even by a query that has just
 * read a newer row. So unless the context is empty, the miss runs in a session of its own, on the
 * caller's connection. A result that cannot outlive that session is made again in the caller's.
 */
final class HibernateMapper implements Mapper {
  private final EntityManagerFactory key;
  private final SessionFactoryImplementor factory;
  private final Set<String> filters;
  private final boolean hasSharedCache;

  private HibernateMapper(EntityManagerFactory key, SessionFactoryImplementor factory) {
    this.key = key;
    this.factory = factory;
    this.filters = Set.copyOf(factory.getDefinedFilterNames());
    this.hasSharedCache = !factory.getCache().getCacheRegionNames().isEmpty();
  }

  /** Returns null if the factory is another provider's. */
  static @Nullable Mapper of(EntityManagerFactory factory) {
    try {
      return new HibernateMapper(factory, factory.unwrap(SessionFactoryImplementor.class));
    } catch (jakarta.persistence.PersistenceException e) {
      return null;
    }
  }

  @Override
  public @Nullable String obstacle() {
    if (hasSharedCache) {
      return "may use Hibernate's second-level cache, which hides reads";
    }
    for (String filter : filters) {
      EntityManagerHolder holder = bound();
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
    return holder == null
        ? resolver.resolveCurrentTenantIdentifier()
        : session(holder).getTenantIdentifierValue();
  }

  @Override
  public @Nullable Object isolate(Mapper.Miss miss, Body<Throwable> body) throws Throwable {
    EntityManagerHolder outer = bound();
    if (outer == null || isEmpty(session(outer))) {
      return body.run();
    }
    if (outer.getClass() != EntityManagerHolder.class && !(outer instanceof Inner)) {
      miss.stayAttached("shares a native Hibernate session, which can hide reads");
    }
    ThreadState thread = ThreadState.current();
    if (miss.whyAttached() == null) {
      long commits = thread.commits();
      Object result = runApart(outer, miss, body);
      if (thread.commits() != commits) {
        miss.stayAttached(Reasons.WRITES);
        return result;
      }
      if (miss.whyAttached() == null) {
        return result;
      }
    }
    thread.spoil(requireNonNull(miss.whyAttached()));
    return body.run();
  }

  private @Nullable Object runApart(
      EntityManagerHolder outer, Mapper.Miss miss, Body<Throwable> body) throws Throwable {
    boolean inTransaction = session(outer).isJoinedToTransaction();
    try (org.hibernate.Session inner = open(session(outer), inTransaction)) {
      TransactionSynchronizationManager.unbindResource(key);
      TransactionSynchronizationManager.bindResource(key, new Inner(inner, inTransaction));
      try {
        Object result = body.run();
        String unfit =
            isEmpty(inner) && !(result instanceof AutoCloseable) ? null : miss.whyUnfit(result);
        if (unfit != null) {
          miss.stayAttached(unfit);
        }
        return result;
      } finally {
        TransactionSynchronizationManager.unbindResourceIfPossible(key);
        TransactionSynchronizationManager.bindResource(key, outer);
        // Or its proxies could still load, through the shared connection.
        inner.clear();
      }
    }
  }

  /** It never borrows a second connection while its caller holds one, which could deadlock. */
  private org.hibernate.Session open(SessionImplementor outer, boolean inTransaction) {
    if (inTransaction) {
      org.hibernate.Session inner = outer.sessionWithOptions().connection().openSession();
      inner.setDefaultReadOnly(true);
      inner.setHibernateFlushMode(org.hibernate.FlushMode.MANUAL);
      return inner;
    }
    SessionBuilder builder = ((org.hibernate.SessionFactory) factory).withOptions();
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

  private static boolean isEmpty(org.hibernate.Session session) {
    org.hibernate.engine.spi.PersistenceContext context =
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
