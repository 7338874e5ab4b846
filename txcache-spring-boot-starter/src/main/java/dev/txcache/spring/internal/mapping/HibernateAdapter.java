package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.value.UnfitException;
import dev.txcache.internal.value.Value;
import dev.txcache.spring.internal.mapping.HibernateFilters.FilterState;
import dev.txcache.spring.internal.security.KeyedReads;
import jakarta.persistence.EntityManagerFactory;
import jakarta.persistence.PersistenceException;
import jakarta.persistence.metamodel.EntityType;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Adds Hibernate's tenant and filters to keys, and chooses the persistence context of a miss.
 *
 * <p>Hibernate returns an entity that is already in the context as it is, even from a query that
 * has just read a newer row. So a result that is to be stored is computed in a {@link
 * SeparateSession}. A result that holds an entity must be managed by the caller's context, so it is
 * computed there, and not stored.
 *
 * <p>Enclosing calls can still be stored. Each began with no context, an empty one or a separate
 * one, and so has seen the SQL for all that is in it. One that did not is not stored anyway.
 */
final class HibernateAdapter implements OrmAdapter {

  /**
   * Hibernate's part of a key.
   *
   * @param lateFilters retires the entries from before the method was seen to change these filters
   */
  private record KeyPart(
      List<@Nullable Object> tenants, List<FilterState> filters, List<String> lateFilters) {}

  /** Set while the application's resolvers and initializers run, since they may use the cache. */
  private static final ThreadLocal<Boolean> IS_RESOLVING = ThreadLocal.withInitial(() -> false);

  private final EntityManagerFactory entityManagers;
  private final SessionFactoryImplementor factory;
  private final Set<Class<?>> entities;
  private final HibernateFilters filters;
  private final boolean hasSecondLevelCache;

  private HibernateAdapter(
      EntityManagerFactory entityManagers,
      SessionFactoryImplementor factory,
      ListableBeanFactory beans) {
    this.entityManagers = entityManagers;
    this.factory = factory;
    this.filters = new HibernateFilters(entityManagers, factory, beans);
    // Envers and dynamic models have entities that are plain maps.
    this.entities =
        entityManagers.getMetamodel().getEntities().stream()
            .<Class<?>>map(EntityType::getJavaType)
            .filter(type -> type != null && type != Map.class)
            .collect(Collectors.toSet());
    this.hasSecondLevelCache = !factory.getCache().getCacheRegionNames().isEmpty();
  }

  /** Returns null if the factory belongs to another JPA provider. */
  static @Nullable OrmAdapter of(EntityManagerFactory factory, ListableBeanFactory beans) {
    SessionFactoryImplementor hibernate;
    try {
      hibernate = factory.unwrap(SessionFactoryImplementor.class);
    } catch (PersistenceException e) {
      return null;
    }
    return new HibernateAdapter(factory, hibernate, beans);
  }

  @Override
  public @Nullable Explanation whyNotCached() {
    if (hasSecondLevelCache) {
      return Reason.SECOND_LEVEL_CACHE.with("Hibernate");
    }
    return separatesCallers() && IS_RESOLVING.get() ? Reason.RESOLVES_TENANT : null;
  }

  private boolean separatesCallers() {
    return filters.areDefined() || factory.getCurrentTenantIdentifierResolver() != null;
  }

  /** A proxy's class extends its entity's. */
  @Override
  public boolean isEntity(Class<?> type) {
    Class<?> parent = type.getSuperclass();
    return entities.contains(type) || (parent != null && entities.contains(parent));
  }

  /** While synchronization is active, Spring opens a context at its first use, and keeps it. */
  @Override
  public boolean hasOpenContext() {
    return bound() != null || TransactionSynchronizationManager.isSynchronizationActive();
  }

  @Override
  public @Nullable Object keyPart(MethodTraits method) {
    return separatesCallers()
        ? whileResolving(() -> KeyedReads.during(() -> keyPartOf(method)))
        : null;
  }

  private @Nullable KeyPart keyPartOf(MethodTraits method) {
    SessionImplementor session = boundSession();
    List<FilterState> states = filters.statesFor(session);
    List<@Nullable Object> tenants = tenantsOf(session);
    return tenants.isEmpty()
            && states.equals(FilterState.NO_FILTERS)
            && method.lateFilters().isEmpty()
        ? null
        : new KeyPart(tenants, states, method.lateFilters());
  }

  @Override
  public @Nullable Object tenant() {
    return factory.getCurrentTenantIdentifierResolver() == null
        ? null
        : whileResolving(() -> tenantsOf(boundSession()));
  }

  @Override
  public boolean connectsByTenant() {
    return factory.getCurrentTenantIdentifierResolver() != null
        && factory.getSessionFactoryOptions().isMultiTenancyEnabled();
  }

  @Override
  public boolean isResolving() {
    return IS_RESOLVING.get();
  }

  private List<@Nullable Object> tenantsOf(@Nullable SessionImplementor session) {
    CurrentTenantIdentifierResolver<?> resolver = factory.getCurrentTenantIdentifierResolver();
    if (resolver == null) {
      return List.of();
    }
    Object current = HibernateFilters.resolve(resolver::resolveCurrentTenantIdentifier);
    // A session keeps the tenant that it was opened for, and one opened inside the call would not.
    return Arrays.asList(current, session == null ? current : session.getTenantIdentifierValue());
  }

  private static @Nullable Object whileResolving(Supplier<@Nullable Object> code) {
    IS_RESOLVING.set(true);
    try {
      return code.get();
    } finally {
      IS_RESOLVING.set(false);
    }
  }

  @Override
  public @Nullable Object isolate(
      MissBody miss, @Nullable Object keyPart, ThreadState thread, Body<Throwable> body)
      throws Throwable {
    if (filters.areDefined()) {
      List<FilterState> inKey =
          keyPart == null ? FilterState.NO_FILTERS : ((KeyPart) keyPart).filters;
      miss.addReadCheck(filters.newCheck(inKey, miss.traits(), thread, this::boundSession));
    }
    EntityManagerHolder holder = bound();
    if (holder == null) {
      return body.run();
    }
    if (!SeparateSession.canReplace(holder)) {
      thread.markUncacheable(Reason.NATIVE_SESSION);
      return body.run();
    }
    List<@Nullable Object> arguments = Arrays.asList(miss.invocation.arguments());
    if (miss.invocation.hasCustomKey() && hasEntity(arguments, any -> true)) {
      miss.whyNotStored = Reason.ENTITY_ARGUMENT;
      return body.run();
    }
    if (hasEntity(arguments, SeparateSession.of(holder)::contains)) {
      // A separate session would load the same row as another object, unequal to the argument.
      miss.whyNotStored = Reason.MANAGED_ARGUMENT;
      return body.run();
    }
    MethodTraits method = miss.traits();
    if (!method.mayReturnEntity() && !method.writes) {
      long commits = thread.commits();
      try (SeparateSession separate =
          new SeparateSession(entityManagers, factory, holder, filters)) {
        Object result = body.run();
        boolean needsContext =
            (!SeparateSession.isEmpty(separate.session()) || result instanceof AutoCloseable)
                && whyNeedsContext(miss, result) != null;
        if (thread.commits() != commits) {
          // A method that wrote cannot run again, so its result's lazy loads need this session.
          method.writes = true;
          if (needsContext) {
            separate.closeWithCallers();
          }
          return result;
        }
        if (!needsContext) {
          return result;
        }
      }
    }
    return runInCallersContext(miss, holder, body);
  }

  private static @Nullable Object runInCallersContext(
      MissBody miss, EntityManagerHolder holder, Body<Throwable> body) throws Throwable {
    boolean wasEmpty = SeparateSession.isEmpty(SeparateSession.of(holder));
    Object result = body.run();
    Explanation reason = whyNeedsContext(miss, result);
    miss.traits().resultNeededContext = reason != null;
    if (reason != null) {
      miss.whyNotStored = reason;
    } else if (!wasEmpty) {
      miss.whyNotStored = miss.traits().writes ? Reason.WRITES : Reason.RETURNS_ENTITY;
    }
    return result;
  }

  /** Returns why a result must come from its caller's context, or null if it is plain data. */
  private static @Nullable Explanation whyNeedsContext(MissBody miss, @Nullable Object result) {
    try {
      return Value.of(result, Integer.MAX_VALUE, miss.codecs).holdsEntity()
          ? Reason.RETURNS_ENTITY
          : null;
    } catch (UnfitException e) {
      return Reason.UNFIT_RESULT.with(e.getMessage());
    }
  }

  private boolean hasEntity(@Nullable Object argument, Predicate<Object> counts) {
    return (argument != null && isEntity(argument.getClass()) && counts.test(argument))
        || (argument instanceof Object[] array && hasEntity(Arrays.asList(array), counts))
        || (argument instanceof Collection<?> elements
            && elements.stream().anyMatch(each -> hasEntity(each, counts)));
  }

  private @Nullable EntityManagerHolder bound() {
    return (EntityManagerHolder) TransactionSynchronizationManager.getResource(entityManagers);
  }

  private @Nullable SessionImplementor boundSession() {
    EntityManagerHolder holder = bound();
    return holder == null ? null : SeparateSession.of(holder);
  }
}
