package dev.txcache.spring.internal.mapping;

import dev.txcache.spring.internal.security.KeyedReads;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.util.Map;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.hibernate.SessionBuilder;
import org.hibernate.SessionEventListener;
import org.hibernate.SessionFactory;
import org.hibernate.engine.spi.PersistenceContext;
import org.hibernate.engine.spi.SessionImplementor;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * An empty session that takes the place of the caller's until it is closed. It has the caller's
 * connection, tenant and filters, and hands back any change to the filters.
 */
final class SeparateSession implements AutoCloseable {
  private final EntityManagerFactory entityManagers;
  private final EntityManagerHolder callers;
  private final HibernateFilters filters;
  private final SessionImplementor session;
  private boolean outlivesCall;

  SeparateSession(
      EntityManagerFactory entityManagers,
      SessionFactory factory,
      EntityManagerHolder callers,
      HibernateFilters filters) {
    this.entityManagers = entityManagers;
    this.callers = callers;
    this.filters = filters;
    boolean inTransaction = of(callers).isJoinedToTransaction();
    // Hibernate asks for the current tenant, though this session is given the caller's.
    this.session =
        KeyedReads.during(() -> open(factory, of(callers), inTransaction))
            .unwrap(SessionImplementor.class);
    filters.copy(of(callers), session);
    bind(new Holder(session, inTransaction));
  }

  /** Returns false for Spring's native Hibernate support, which accepts only its own holder. */
  static boolean canReplace(EntityManagerHolder holder) {
    return holder.getClass() == EntityManagerHolder.class || holder instanceof Holder;
  }

  static SessionImplementor of(EntityManagerHolder holder) {
    return holder.getEntityManager().unwrap(SessionImplementor.class);
  }

  /** Returns whether a session holds no entity, proxy or collection. */
  static boolean isEmpty(SessionImplementor session) {
    PersistenceContext context = session.getPersistenceContextInternal();
    Map<?, ?> entitiesAndProxies = context.getEntityHoldersByKey();
    return (entitiesAndProxies == null || entitiesAndProxies.isEmpty())
        && context.getNumberOfManagedEntities() == 0
        && context.getCollectionEntriesSize() == 0;
  }

  SessionImplementor session() {
    return session;
  }

  /** Leaves the session open for lazy loads, for as long as the caller's is. */
  void closeWithCallers() {
    outlivesCall = true;
    of(callers)
        .addEventListeners(
            new SessionEventListener() {
              @Override
              public void end() {
                clearAndClose();
              }
            });
  }

  /** Gives the caller its own session back. */
  @Override
  public void close() {
    bind(callers);
    try {
      if (session.isOpen()) {
        filters.copy(session, of(callers));
      }
    } finally {
      if (!outlivesCall) {
        clearAndClose();
      }
    }
  }

  private void bind(EntityManagerHolder holder) {
    TransactionSynchronizationManager.unbindResourceIfPossible(entityManagers);
    TransactionSynchronizationManager.bindResource(entityManagers, holder);
  }

  /** Without clearing, the session's proxies could still load through the shared connection. */
  private void clearAndClose() {
    if (session.isOpen()) {
      try (Session closed = session) {
        closed.clear();
      }
    }
  }

  /** Shares the caller's connection if it has one, because borrowing a second could deadlock. */
  private static Session open(
      SessionFactory factory, SessionImplementor outer, boolean inTransaction) {
    if (inTransaction) {
      Session inner = outer.sessionWithOptions().connection().openSession();
      inner.setDefaultReadOnly(true);
      inner.setHibernateFlushMode(FlushMode.MANUAL);
      return inner;
    }
    SessionBuilder builder = factory.withOptions();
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

  /** Lets Spring's transaction manager see that the session is in the caller's transaction. */
  private static final class Holder extends EntityManagerHolder {
    Holder(EntityManager session, boolean inTransaction) {
      super(session);
      setTransactionActive(inTransaction);
      setSynchronizedWithTransaction(inTransaction);
    }
  }
}
