package dev.txcache.failover.spring;

import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.List;
import javax.sql.DataSource;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.hibernate.SessionFactory;
import org.hibernate.resource.jdbc.spi.JdbcSessionOwner;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.BeanFactoryUtils;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.dao.support.DataAccessUtils;
import org.springframework.orm.jpa.EntityManagerFactoryInfo;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** A Hibernate session on an instance's connection, bound as that of the current transaction. */
final class JpaResource implements EnlistedResource {
  private static final class Holder extends EntityManagerHolder {
    Holder(EntityManager manager) {
      super(manager);
      setTransactionActive(true);
      setSynchronizedWithTransaction(true);
    }
  }

  private final EntityManagerFactory factory;
  private final Session session;

  /** The suspended session of open-in-view, whose entities a losing instance must not change. */
  private final @Nullable Object suspended;

  private final @Nullable SuspendedSession inView;

  private JpaResource(EntityManagerFactory factory, Connection connection, boolean isHandler) {
    this.factory = factory;
    inView =
        TransactionSynchronizationManager.getResource(factory) instanceof EntityManagerHolder holder
            ? new SuspendedSession(holder.getEntityManager(), isHandler)
            : null;
    session =
        factory.unwrap(SessionFactory.class).withOptions().connection(connection).openSession();
    session.getTransaction().begin();
    suspended = TransactionSynchronizationManager.unbindResourceIfPossible(factory);
    TransactionSynchronizationManager.bindResource(factory, new Holder(session));
  }

  static List<Factory> factories(ListableBeanFactory beans) {
    List<Factory> factories = new ArrayList<>();
    for (EntityManagerFactory factory :
        BeanFactoryUtils.beansOfTypeIncludingAncestors(beans, EntityManagerFactory.class)
            .values()) {
      DataSource own =
          factory instanceof EntityManagerFactoryInfo info ? info.getDataSource() : null;
      if (own == null) {
        throw new IllegalStateException(
            "@ExactlyOnce cannot tell which data source an EntityManagerFactory uses. Make it with LocalContainerEntityManagerFactoryBean, and set its data source.");
      }
      factories.add(
          (source, connection, isHandler) ->
              SiteDataSources.transactionTarget(own) == source
                  ? new JpaResource(factory, connection, isHandler)
                  : null);
    }
    return factories;
  }

  @Override
  public boolean isRollbackOnly() {
    return session.getTransaction().getRollbackOnly();
  }

  @Override
  public void flush() {
    if (inView != null) {
      inView.checkNothingIsLost(session);
    }
    try {
      session.flush();
      // Optimistic locks are checked here, and audit rows written.
      ((JdbcSessionOwner) session).beforeTransactionCompletion();
      session.setHibernateFlushMode(FlushMode.MANUAL);
    } catch (RuntimeException e) {
      var dialect = ((EntityManagerFactoryInfo) factory).getJpaDialect();
      throw dialect == null ? e : DataAccessUtils.translateIfNecessary(e, dialect);
    }
  }

  @Override
  public void unbind() {
    TransactionSynchronizationManager.unbindResource(factory);
    if (suspended != null) {
      TransactionSynchronizationManager.bindResource(factory, suspended);
    }
  }

  /** The connection ignores this by now, but Hibernate's caches and listeners need the outcome. */
  @Override
  public void onEnd(boolean committed) {
    try (session) {
      if (committed) {
        session.getTransaction().commit();
      } else {
        session.getTransaction().rollback();
      }
    }
  }
}
