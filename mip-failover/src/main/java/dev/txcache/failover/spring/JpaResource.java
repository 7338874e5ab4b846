package dev.txcache.failover.spring;

import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.sql.Connection;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.TreeMap;
import java.util.function.Supplier;
import javax.sql.DataSource;
import org.hibernate.FlushMode;
import org.hibernate.Session;
import org.hibernate.SessionBuilder;
import org.hibernate.SessionFactory;
import org.hibernate.boot.spi.SessionFactoryOptions;
import org.hibernate.engine.spi.SessionFactoryImplementor;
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

  private JpaResource(
      EntityManagerFactory factory,
      Connection connection,
      boolean isHandler,
      boolean connectsByTenant) {
    this.factory = factory;
    inView =
        TransactionSynchronizationManager.getResource(factory) instanceof EntityManagerHolder holder
            ? new SuspendedSession(holder.getEntityManager(), isHandler)
            : null;
    SessionBuilder options =
        factory.unwrap(SessionFactory.class).withOptions().connection(connection);
    if (connectsByTenant) {
      // A method that does not use this session is not affected.
      options = options.statementInspector(JpaResource::refuseWithoutTenant);
    }
    session = options.openSession();
    session.getTransaction().begin();
    suspended = TransactionSynchronizationManager.unbindResourceIfPossible(factory);
    TransactionSynchronizationManager.bindResource(factory, new Holder(session));
  }

  static List<Factory> factories(ListableBeanFactory beans) {
    List<Factory> factories = new ArrayList<>();
    for (EntityManagerFactory factory : allOf(beans)) {
      DataSource own =
          factory instanceof EntityManagerFactoryInfo info ? info.getDataSource() : null;
      if (own == null) {
        throw new IllegalStateException(
            "@ExactlyOnce cannot tell which data source an EntityManagerFactory uses. Make it with LocalContainerEntityManagerFactoryBean, and set its data source.");
      }
      boolean connectsByTenant = connectsByTenant(factory);
      factories.add(
          (source, connection, isHandler) ->
              SiteDataSources.transactionTarget(own) == source
                  ? new JpaResource(factory, connection, isHandler, connectsByTenant)
                  : null);
    }
    return factories;
  }

  /** Returns the factories' resolvers of the current tenant. */
  static List<Supplier<?>> tenants(ListableBeanFactory beans) {
    List<Supplier<?>> tenants = new ArrayList<>();
    for (EntityManagerFactory factory : allOf(beans)) {
      SessionFactoryOptions options = optionsOf(factory);
      var resolver = options == null ? null : options.getCurrentTenantIdentifierResolver();
      if (resolver != null) {
        tenants.add(resolver::resolveCurrentTenantIdentifier);
      }
    }
    return tenants;
  }

  /** Returns null for a factory of another JPA provider. */
  private static @Nullable SessionFactoryOptions optionsOf(EntityManagerFactory factory) {
    return factory instanceof EntityManagerFactoryInfo info
            && info.getNativeEntityManagerFactory() instanceof SessionFactoryImplementor hibernate
        ? hibernate.getSessionFactoryOptions()
        : null;
  }

  /** Returns them in the same order on every node. */
  private static Collection<EntityManagerFactory> allOf(ListableBeanFactory beans) {
    return new TreeMap<>(
            BeanFactoryUtils.beansOfTypeIncludingAncestors(beans, EntityManagerFactory.class))
        .values();
  }

  /**
   * Hibernate skips all of these ways to choose a schema or a role for a connection that it is
   * given.
   */
  private static boolean connectsByTenant(EntityManagerFactory factory) {
    SessionFactoryOptions options = optionsOf(factory);
    return (options != null && options.isMultiTenancyEnabled())
        || factory.getProperties().containsKey("hibernate.multi_tenant.schema_mapper")
        || factory.getProperties().containsKey("hibernate.multi_tenant.credentials_mapper");
  }

  private static String refuseWithoutTenant(String sql) {
    throw new IllegalStateException(
        "@ExactlyOnce gives Hibernate the site's connection, so a MultiTenantConnectionProvider or a mapper cannot choose its tenant. Choose the schema or role in the site's DataSource, or use @TenantId alone.");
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
