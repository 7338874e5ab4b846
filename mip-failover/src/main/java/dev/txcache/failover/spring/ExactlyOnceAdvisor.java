package dev.txcache.failover.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Coordinator;
import dev.txcache.failover.Instance;
import java.lang.reflect.Method;
import java.sql.SQLException;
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
 * Puts {@link ExactlyOnce} into force: inside Spring Security's checks, and outside
 * {@code @Transactional}.
 */
final class ExactlyOnceAdvisor extends StaticMethodMatcherPointcutAdvisor {
  private static final boolean HAS_JPA =
      ClassUtils.isPresent(
              "org.springframework.orm.jpa.EntityManagerHolder",
              ExactlyOnceAdvisor.class.getClassLoader())
          && ClassUtils.isPresent(
              "jakarta.persistence.EntityManager", ExactlyOnceAdvisor.class.getClassLoader());

  /** Carries what the method threw, which may be any Throwable. */
  private static final class Thrown extends Exception {
    Thrown(Throwable cause) {
      super(cause);
    }
  }

  private record Parts(
      Coordinator coordinator, SiteDataSources sites, List<EnlistedResource.Factory> resources) {}

  private final transient Map<MethodClassKey, ExactlyOnceMethod> methods =
      new ConcurrentHashMap<>();
  private final transient SingletonSupplier<Parts> parts;
  private final transient BeanNames names;

  ExactlyOnceAdvisor(ListableBeanFactory beans, BeanNames names) {
    this.names = names;
    // An advisor is made before the data sources can be.
    parts =
        SingletonSupplier.of(
            () ->
                new Parts(
                    beans.getBean("failoverCoordinator", Coordinator.class),
                    beans.getBean(SiteDataSources.class),
                    HAS_JPA ? JpaResource.factories(beans) : List.of()));
    setOrder(Ordered.LOWEST_PRECEDENCE - 100);
    setAdvice((MethodInterceptor) this::invoke);
  }

  /** Spring stops at a class's first match, so the other methods are checked here. */
  @Override
  public boolean matches(Method method, Class<?> targetClass) {
    if (!AnnotationUtils.isCandidateClass(targetClass, ExactlyOnce.class)
        || find(method, targetClass) == null) {
      return false;
    }
    ReflectionUtils.doWithMethods(
        targetClass, other -> find(other, targetClass), ReflectionUtils.USER_DECLARED_METHODS);
    return true;
  }

  /** Takes null if the application has built a coordinator itself. */
  void checkSites(@Nullable SiteDataSources sites) {
    for (ExactlyOnceMethod method : methods.values()) {
      if (sites == null) {
        throw ExactlyOnceMethod.misuse(
            method.method(),
            "cannot run beside a Coordinator bean of the application's own. Remove that bean, and set txcache.failover.* instead.");
      }
      method.sites(sites);
    }
  }

  private @Nullable ExactlyOnceMethod find(Method method, Class<?> targetClass) {
    return methods.computeIfAbsent(
        new MethodClassKey(method, targetClass), key -> ExactlyOnceMethod.of(method, targetClass));
  }

  @SuppressWarnings("NullAway") // It does not see that the work's result may be null.
  private @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Object target = requireNonNull(call.getThis());
    ExactlyOnceMethod method =
        requireNonNull(find(call.getMethod(), AopUtils.getTargetClass(target)));
    if (TransactionSynchronizationManager.isSynchronizationActive()
        || TransactionSynchronizationManager.isActualTransactionActive()) {
      throw ExactlyOnceMethod.misuse(
          method.method(),
          "commits by itself, so it cannot be called inside a transaction. Make it the outermost.");
    }
    Parts with = parts.obtain();
    try {
      return with.coordinator.run(
          method.request(names.of(target), target, call.getArguments()),
          method.resultType(),
          instance -> proceed(call, method, instance, with));
    } catch (Thrown e) {
      throw requireNonNull(e.getCause());
    } catch (SQLException e) {
      throw Objects.<RuntimeException>requireNonNullElseGet(
          new SQLExceptionSubclassTranslator().translate("commit", null, e),
          () -> new UncategorizedSQLException("commit", null, e));
    }
  }

  private static @Nullable Object proceed(
      MethodInvocation call, ExactlyOnceMethod method, Instance instance, Parts with)
      throws Thrown {
    try (SpringTransaction enlistment = new SpringTransaction(instance, method)) {
      enlistment.bind(with.sites, with.resources);
      Object result = ((ProxyMethodInvocation) call).invocableClone().proceed();
      enlistment.beforeCommit();
      return result;
    } catch (Error e) {
      throw e;
    } catch (Throwable e) {
      throw new Thrown(e);
    }
  }
}
