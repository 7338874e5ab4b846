package dev.txcache.spring.internal.mapping;

import static java.util.Objects.requireNonNull;

import dev.txcache.TenantScope;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Reason;
import jakarta.persistence.EntityManager;
import jakarta.persistence.EntityManagerFactory;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Supplier;
import java.util.stream.Stream;
import org.hibernate.Filter;
import org.hibernate.context.spi.CurrentTenantIdentifierResolver;
import org.hibernate.engine.spi.FilterDefinition;
import org.hibernate.engine.spi.SessionFactoryImplementor;
import org.hibernate.engine.spi.SessionImplementor;
import org.hibernate.internal.FilterImpl;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.orm.jpa.EntityManagerHolder;
import org.springframework.orm.jpa.JpaTransactionManager;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ReflectionUtils;

/**
 * Puts Hibernate's enabled filters into keys. Thread-safe.
 *
 * <p>A key holds the filters of the caller's session. If there is none yet, it holds those that a
 * new one would have, which only opening one can show. Each read of a miss then checks that its
 * session's filters are those in the key, since code inside the call can change them.
 */
final class HibernateFilters {
  /** Hibernate's filter for {@code @TenantId}. Keys omit it while it agrees with the resolver. */
  private static final String TENANT_FILTER = "_tenantId";

  private static final Method OPEN_FOR_TRANSACTION =
      requireNonNull(
          ReflectionUtils.findMethod(
              JpaTransactionManager.class, "createEntityManagerForTransaction"));

  static {
    ReflectionUtils.makeAccessible(OPEN_FOR_TRANSACTION);
  }

  /** A session's enabled filters, as part of a key: sorted by filter, then by parameter name. */
  record FilterState(Map<String, Map<String, @Nullable Object>> arguments) {
    static final List<FilterState> NO_FILTERS = List.of(new FilterState(Map.of()));
  }

  private final SessionFactoryImplementor factory;
  private final Set<String> defined;
  private final boolean hasOwnFilters;
  private final TenantScope tenantScope;
  private final FilterAspects aspects;

  /** Each way in which Spring opens a session: for one query, and for a transaction. */
  private final List<Supplier<EntityManager>> openers = new ArrayList<>();

  /** The filters that the application's code may enable as a transaction begins. */
  private final Set<String> enabledByTransactions = new HashSet<>();

  HibernateFilters(
      EntityManagerFactory bean, SessionFactoryImplementor factory, ListableBeanFactory beans) {
    this.factory = factory;
    this.defined = Set.copyOf(factory.getDefinedFilterNames());
    this.hasOwnFilters = !Set.of(TENANT_FILTER).containsAll(defined);
    this.tenantScope = beans.getBeanProvider(TenantScope.class).getIfAvailable(() -> Map::of);
    this.aspects = beans.getBean(FilterAspects.class);
    for (String name : defined) {
      FilterDefinition filter = factory.getFilterDefinition(name);
      KeyedResolver.install(filter, () -> isInKey(bean, filter));
    }
    openers.add(bean::createEntityManager);
    for (JpaTransactionManager manager : beans.getBeanProvider(JpaTransactionManager.class)) {
      if (bean.equals(manager.getEntityManagerFactory())) {
        openers.add(
            () ->
                (EntityManager)
                    requireNonNull(ReflectionUtils.invokeMethod(OPEN_FOR_TRANSACTION, manager)));
        Stream.concat(
                Stream.of(manager, manager.getJpaDialect()),
                manager.getTransactionExecutionListeners().stream())
            .forEach(
                hook ->
                    enabledByTransactions.addAll(
                        FilterCode.of(hook.getClass()).mayEnableOf(defined)));
      }
    }
  }

  /** Returns whether the filter is in the key. One on a session that the method opens is not. */
  private static boolean isInKey(EntityManagerFactory bean, FilterDefinition filter) {
    return TransactionSynchronizationManager.getResource(bean) instanceof EntityManagerHolder holder
        ? SeparateSession.of(holder).getEnabledFilter(filter.getFilterName()) != null
        : filter.isAutoEnabled();
  }

  boolean areDefined() {
    return !defined.isEmpty();
  }

  /** Returns the open session's state, or without one, each state that a new session can have. */
  List<FilterState> statesFor(@Nullable SessionImplementor open) {
    if (open != null) {
      return List.of(stateOf(open));
    }
    return hasOwnFilters
        ? openers.stream().map(this::stateOfNew).distinct().toList()
        : FilterState.NO_FILTERS;
  }

  private FilterState stateOfNew(Supplier<EntityManager> opener) {
    try (EntityManager session = opener.get()) {
      return stateOf(session.unwrap(SessionImplementor.class));
    } catch (RuntimeException e) {
      // This happens to a caller with no tenant. A method that needs a session will fail by itself.
      return new FilterState(Map.of("", Map.of("", new Failure(e))));
    }
  }

  private FilterState stateOf(SessionImplementor session) {
    Map<String, Map<String, @Nullable Object>> state = new TreeMap<>();
    for (String name : defined) {
      FilterImpl filter = (FilterImpl) session.getEnabledFilter(name);
      if (name.equals(TENANT_FILTER) && followsTenant(session, filter)) {
        continue;
      }
      if (filter != null) {
        state.put(name, argumentsOf(filter));
      } else if (name.equals(TENANT_FILTER)) {
        state.put(name, Map.of());
      }
    }
    return new FilterState(state);
  }

  private boolean followsTenant(SessionImplementor session, @Nullable FilterImpl filter) {
    Object tenant = session.getTenantIdentifierValue();
    CurrentTenantIdentifierResolver<Object> resolver = factory.getCurrentTenantIdentifierResolver();
    if (resolver == null) {
      return false;
    }
    return resolver.isRoot(tenant)
        ? filter == null
        : filter != null && filter.getParameters().containsValue(tenant);
  }

  private Map<String, @Nullable Object> argumentsOf(FilterImpl filter) {
    FilterDefinition definition = factory.getFilterDefinition(filter.getName());
    Map<String, @Nullable Object> arguments = new TreeMap<>();
    for (String parameter : definition.getParameterNames()) {
      Object value = filter.getParameters().get(parameter);
      if (value == null) {
        value = resolve(definition.getParameterResolver(parameter));
      }
      arguments.put(parameter, value instanceof Collection<?> all ? new ArrayList<>(all) : value);
    }
    return arguments;
  }

  /** Returns the resolver's value, or a marker if it throws. A method that needs it throws too. */
  static @Nullable Object resolve(@Nullable Supplier<?> resolver) {
    try {
      return resolver == null ? null : resolver.get();
    } catch (RuntimeException e) {
      return new Failure(e);
    }
  }

  private record Failure(String exception) {
    Failure(RuntimeException e) {
      this(e.getClass().getName());
    }
  }

  /** Gives one session the filters of another. */
  void copy(SessionImplementor from, SessionImplementor to) {
    for (String name : defined) {
      FilterImpl wanted = (FilterImpl) from.getEnabledFilter(name);
      FilterImpl present = (FilterImpl) to.getEnabledFilter(name);
      if (wanted == null) {
        to.disableFilter(name);
      } else if (present == null || !present.getParameters().equals(wanted.getParameters())) {
        Filter copy = to.enableFilter(name);
        wanted.getParameters().forEach((parameter, value) -> set(copy, parameter, value));
      }
    }
  }

  private void set(Filter filter, String parameter, @Nullable Object value) {
    FilterDefinition definition = factory.getFilterDefinition(filter.getName());
    if (value instanceof Collection<?> values
        && !requireNonNull(definition.getParameterJdbcMapping(parameter))
            .getJavaTypeDescriptor()
            .isInstance(value)) {
      filter.setParameterList(parameter, values);
    } else {
      filter.setParameter(parameter, value);
    }
  }

  /** Returns the check for each read of a call that begins now, with these states in its key. */
  Runnable newCheck(
      List<FilterState> inKey,
      MethodTraits method,
      ThreadState thread,
      Supplier<@Nullable SessionImplementor> bound) {
    long aspectRuns = aspects.runs();
    return () -> {
      SessionImplementor session = bound.get();
      String filter =
          session == null
              ? null
              : findFilterOutsideKey(stateOf(session), inKey, method, aspects.runs() != aspectRuns);
      if (filter != null) {
        thread.markUncacheable(Reason.CHANGES_FILTER.with(filter));
      }
    };
  }

  /** Returns a filter that could differ for another caller with the same key, or null. */
  private @Nullable String findFilterOutsideKey(
      FilterState state, List<FilterState> inKey, MethodTraits method, boolean aspectRan) {
    for (String name : defined) {
      Map<String, @Nullable Object> arguments = state.arguments.get(name);
      if (inKey.stream().noneMatch(each -> Objects.equals(each.arguments.get(name), arguments))) {
        if (!areDeclared(arguments)) {
          method.addLateFilter(name);
          return name;
        }
      } else if (arguments == null && !name.equals(TENANT_FILTER)) {
        // Code that left the filter off may enable it for the next caller, which a hit would skip.
        boolean isSuspect =
            enabledByTransactions.contains(name) || (aspectRan && aspects.mayEnable(name, defined));
        if (method.lateFilters().contains(name) || (isSuspect && tenantScope.current().isEmpty())) {
          return name;
        }
      }
    }
    return null;
  }

  /** Returns whether a filter has arguments, and the application's tenant holds them all. */
  private boolean areDeclared(@Nullable Map<String, @Nullable Object> arguments) {
    if (arguments == null || arguments.isEmpty()) {
      return false;
    }
    Set<String> declared = new HashSet<>(tenantScope.current().values());
    return arguments.values().stream()
        .map(value -> value instanceof List<?> all && all.size() == 1 ? all.get(0) : value)
        .allMatch(value -> declared.contains(String.valueOf(value)));
  }
}
