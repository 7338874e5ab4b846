package dev.txcache.failover.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Instance;
import dev.txcache.failover.Request;
import dev.txcache.failover.internal.protocol.BeanCall;
import java.lang.reflect.Method;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.ProxyMethodInvocation;
import org.springframework.aop.support.AopUtils;
import org.springframework.aop.support.StaticMethodMatcherPointcutAdvisor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.core.MethodClassKey;
import org.springframework.core.Ordered;
import org.springframework.core.annotation.AnnotationUtils;
import org.springframework.jdbc.UncategorizedSQLException;
import org.springframework.jdbc.support.SQLExceptionSubclassTranslator;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;
import org.springframework.util.function.SingletonSupplier;

/**
 * Runs {@link ExactlyOnce} methods through the coordinator. Its order puts it inside Spring
 * Security's checks, and outside {@code @Transactional}.
 */
final class ExactlyOnceAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private static final ClassLoader LOADER = ExactlyOnceAdvisor.class.getClassLoader();
  private static final boolean HAS_JPA =
      ClassUtils.isPresent("org.springframework.orm.jpa.EntityManagerHolder", LOADER)
          && ClassUtils.isPresent("jakarta.persistence.EntityManager", LOADER);

  /** Carries what the method threw, which may be any Throwable, through the coordinator. */
  private static final class MethodFailure extends Exception {
    MethodFailure(Throwable cause) {
      super(cause);
    }
  }

  /** One run of a method, which ends with {@link SpringTransaction#beforeCommit}. */
  interface Run {
    @Nullable Object proceed(Instance instance, SpringTransaction transaction) throws Throwable;
  }

  /** Attributes of an invocation, by which the {@link HandlerAdvisor} has gone first. */
  static final String IS_RUNNING = ExactlyOnce.class.getName() + ".isRunning";

  static final String REQUEST = ExactlyOnce.class.getName() + ".request";

  private record Dependencies(
      Coordinator coordinator,
      SiteDataSources sites,
      List<EnlistedResource.Factory> resources,
      Tenants tenants) {}

  private final transient Map<MethodClassKey, ExactlyOnceMethod> methods =
      new ConcurrentHashMap<>();
  private final transient SingletonSupplier<Dependencies> dependencies;
  private final transient BeanNames names;

  ExactlyOnceAdvisor(ListableBeanFactory beans, BeanNames names) {
    this.names = names;
    // The beans are looked up late, since an advisor is created before the data sources.
    dependencies =
        SingletonSupplier.of(
            () ->
                new Dependencies(
                    beans.getBean("failoverCoordinator", Coordinator.class),
                    beans.getBean(SiteDataSources.class),
                    HAS_JPA ? JpaResource.factories(beans) : List.of(),
                    new Tenants(beans, HAS_JPA ? JpaResource.tenants(beans) : List.of())));
    setOrder(Ordered.LOWEST_PRECEDENCE - 100);
    setAdvice((MethodInterceptor) this::invoke);
  }

  /** Spring stops at a class's first match, so its other methods are validated here too. */
  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    if (!AnnotationUtils.isCandidateClass(targetClass, ExactlyOnce.class)
        || methodFor(method, targetClass) == null) {
      return false;
    }
    ReflectionUtils.doWithMethods(
        targetClass, other -> methodFor(other, targetClass), ReflectionUtils.USER_DECLARED_METHODS);
    return true;
  }

  /** Validates each method's sites. Null means that the application has its own coordinator. */
  void checkSites(@Nullable SiteDataSources sites) {
    for (ExactlyOnceMethod method : methods.values()) {
      if (sites == null) {
        throw ExactlyOnceMethod.misuse(
            method.method(),
            "cannot run beside a Coordinator bean of the application's own. Remove that bean, and set txcache.failover.* instead.");
      }
      method.resolveSites(sites);
    }
  }

  @Nullable ExactlyOnceMethod methodFor(Method method, Class<?> targetClass) {
    return methods.computeIfAbsent(
        new MethodClassKey(method, targetClass), key -> ExactlyOnceMethod.of(method, targetClass));
  }

  ExactlyOnceMethod methodOf(MethodInvocation call) {
    return requireNonNull(
        methodFor(call.getMethod(), AopUtils.getTargetClass(requireNonNull(call.getThis()))));
  }

  BeanCall describe(MethodInvocation call, ExactlyOnceMethod method) {
    return new BeanCall(
        names.of(requireNonNull(call.getThis())),
        method.signature(),
        Arrays.asList(call.getArguments()),
        dependencies.obtain().tenants.current());
  }

  private @Nullable Object invoke(MethodInvocation invocation) throws Throwable {
    ProxyMethodInvocation call = (ProxyMethodInvocation) invocation;
    if (call.getUserAttribute(IS_RUNNING) != null) {
      return call.proceed();
    }
    ExactlyOnceMethod method = methodOf(call);
    Request request =
        call.getUserAttribute(REQUEST) instanceof Request given
            ? given
            : method.atItsSites(Request.of(method.idOf(call), describe(call, method)));
    return run(
        method,
        request,
        method.resultType(),
        (instance, transaction) -> {
          Object result = call.invocableClone().proceed();
          transaction.beforeCommit();
          return result;
        });
  }

  @SuppressWarnings("NullAway") // NullAway does not see that the work's result may be null.
  @Nullable Object run(ExactlyOnceMethod method, Request request, Type resultType, Run run)
      throws Throwable {
    if (TransactionSynchronizationManager.isSynchronizationActive()
        || TransactionSynchronizationManager.isActualTransactionActive()) {
      throw ExactlyOnceMethod.misuse(
          method.method(),
          "commits by itself, so it cannot be called inside a transaction. Make it the outermost.");
    }
    Dependencies beans = dependencies.obtain();
    try {
      return beans.coordinator.run(
          request, resultType, instance -> proceed(run, method, instance, beans));
    } catch (MethodFailure e) {
      throw requireNonNull(e.getCause());
    } catch (SQLException e) {
      throw Objects.<RuntimeException>requireNonNullElseGet(
          new SQLExceptionSubclassTranslator().translate("commit", null, e),
          () -> new UncategorizedSQLException("commit", null, e));
    }
  }

  private static @Nullable Object proceed(
      Run run, ExactlyOnceMethod method, Instance instance, Dependencies beans)
      throws MethodFailure {
    try (SpringTransaction transaction = new SpringTransaction(instance, method)) {
      transaction.bind(beans.sites, beans.resources);
      return run.proceed(instance, transaction);
    } catch (Error e) {
      throw e;
    } catch (Throwable e) {
      throw new MethodFailure(e);
    }
  }
}
