package dev.txcache.spring.internal.security;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.call.ThreadState;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentSkipListMap;
import org.aopalliance.intercept.MethodInterceptor;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.InstantiationAwareBeanPostProcessor;
import org.springframework.security.core.context.SecurityContext;
import org.springframework.security.core.context.SecurityContextHolder;
import org.springframework.security.core.context.SecurityContextHolderStrategy;
import org.springframework.util.ReflectionUtils;

/**
 * Proxies the strategy of {@link SecurityContextHolder}, and each strategy that is a bean, to see
 * every read of a security context. Thread-safe.
 *
 * <p>Beans keep the strategy that they find when they are created, and an application can replace
 * the holder's at any time. So the holder is checked again around each new bean, and before each
 * miss.
 */
public final class SecurityContextWatcher implements CallerWatcher {
  /** Marks the proxies. */
  public interface Watched {}

  private static final Set<String> NOT_READS =
      Set.of(
          "setContext",
          "setDeferredContext",
          "clearContext",
          "createEmptyContext",
          "equals",
          "hashCode",
          "toString");

  private static final MethodInterceptor REPORT =
      call -> {
        if (!NOT_READS.contains(call.getMethod().getName()) && !KeyedReads.isActive()) {
          ThreadState.current().onCallerRead();
        }
        return call.proceed();
      };

  private final ConfigurableListableBeanFactory beans;

  /**
   * The strategies behind the proxies, by bean name. The holder's are by class, since Spring
   * Security's own keep their contexts in static fields.
   */
  private final Map<String, SecurityContextHolderStrategy> strategies =
      new ConcurrentSkipListMap<>();

  private volatile @Nullable SecurityContextHolderStrategy holdersProxy;

  /** Set if some strategy is used without a proxy. Every call then counts as reading the user. */
  private volatile boolean hasUnwatchedStrategy;

  public SecurityContextWatcher(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
    watchHolder();
  }

  /** A separate object, because Spring would register a bean that is a post-processor again. */
  public BeanPostProcessor postProcessor() {
    return new InstantiationAwareBeanPostProcessor() {
      @Override
      public @Nullable Object postProcessBeforeInstantiation(Class<?> type, String name) {
        watchHolder();
        return null;
      }

      @Override
      public Object postProcessBeforeInitialization(Object bean, String name) {
        watchHolder();
        if (!(bean instanceof SecurityContextHolderStrategy)) {
          findEarlyReferences(bean);
        }
        return bean;
      }

      @Override
      public Object postProcessAfterInitialization(Object bean, String name) {
        watchHolder();
        return bean instanceof SecurityContextHolderStrategy found ? watchBean(found, name) : bean;
      }
    };
  }

  /** Looks for a strategy that a bean took from the holder while that had no proxy. */
  private void findEarlyReferences(Object bean) {
    ReflectionUtils.doWithFields(
        bean.getClass(),
        field -> {
          // Spring Security's own strategies are not public, so this one came from the holder.
          if (field.get(bean) instanceof SecurityContextHolderStrategy found
              && found.getClass().getPackage().equals(SecurityContextHolder.class.getPackage())
              && !Modifier.isPublic(found.getClass().getModifiers())
              && !(found instanceof Watched)) {
            strategies.put("holder " + found.getClass().getName(), found);
            hasUnwatchedStrategy = true;
          }
        },
        field ->
            field.getType() == SecurityContextHolderStrategy.class && field.trySetAccessible());
  }

  private Object watchBean(SecurityContextHolderStrategy bean, String name) {
    strategies.put("bean " + name, unwatched(bean));
    Class<?> declared =
        beans.containsBeanDefinition(name)
            ? beans.getMergedBeanDefinition(name).getResolvableType().toClass()
            : bean.getClass();
    if (bean instanceof Watched) {
      return bean;
    } else if (canExtend(bean.getClass()) || declared.isInterface()) {
      return watch(bean, !declared.isInterface());
    }
    hasUnwatchedStrategy = true;
    return bean;
  }

  private static boolean canExtend(Class<?> type) {
    return !Modifier.isFinal(type.getModifiers())
        && Arrays.stream(type.getMethods())
            .filter(method -> method.getDeclaringClass() != Object.class)
            .noneMatch(method -> Modifier.isFinal(method.getModifiers()));
  }

  @Override
  public void onMiss(ThreadState thread) {
    KeyedReads.end();
    watchHolder();
    if (hasUnwatchedStrategy) {
      thread.onCallerRead();
    }
  }

  @Override
  public String identity() {
    watchHolder();
    List<SecurityContext> contexts = new ArrayList<>();
    strategies.values().forEach(strategy -> contexts.add(strategy.getContext()));
    return CallerFingerprint.of(contexts);
  }

  @SuppressWarnings("ReferenceEquality")
  private void watchHolder() {
    if (SecurityContextHolder.getContextHolderStrategy() != holdersProxy) {
      synchronized (SecurityContextWatcher.class) {
        SecurityContextHolderStrategy found = SecurityContextHolder.getContextHolderStrategy();
        strategies.put("holder " + unwatched(found).getClass().getName(), unwatched(found));
        SecurityContextHolderStrategy proxy =
            found instanceof Watched ? found : watch(found, false);
        SecurityContextHolder.setContextHolderStrategy(proxy);
        holdersProxy = proxy;
      }
    }
  }

  private SecurityContextHolderStrategy watch(
      SecurityContextHolderStrategy strategy, boolean keepsClass) {
    ProxyFactory factory = new ProxyFactory(strategy);
    factory.setProxyTargetClass(keepsClass);
    factory.addInterface(Watched.class);
    factory.addAdvice(REPORT);
    return (SecurityContextHolderStrategy) factory.getProxy(beans.getBeanClassLoader());
  }

  private static SecurityContextHolderStrategy unwatched(SecurityContextHolderStrategy strategy) {
    return strategy instanceof Watched
        ? (SecurityContextHolderStrategy) requireNonNull(AopProxyUtils.getSingletonTarget(strategy))
        : strategy;
  }
}
