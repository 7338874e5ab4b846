package dev.txcache.spring.internal.source;

import static java.util.Objects.requireNonNull;

import dev.txcache.TxCacheDataSource;
import dev.txcache.TxCacheOptions;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Consumer;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.beans.factory.config.BeanFactoryPostProcessor;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.jdbc.datasource.LazyConnectionDataSourceProxy;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;
import org.springframework.jdbc.datasource.lookup.AbstractRoutingDataSource;

/**
 * Wraps every data source bean, so that no SQL of a cacheable method goes unseen. The bean keeps
 * its class, for whoever injects the pool by type or reads its metrics.
 */
public final class DataSourceWrapper
    implements DestructionAwareBeanPostProcessor, BeanFactoryPostProcessor {
  private final TxCacheOptions options;
  private final ListableBeanFactory beans;
  private final List<Source> sources = new CopyOnWriteArrayList<>();
  private final List<Consumer<Source>> listeners = new ArrayList<>();

  public DataSourceWrapper(ListableBeanFactory beans, TxCacheOptions options) {
    this.beans = beans;
    this.options = options;
  }

  /**
   * This runs last among post-processors, so that it wraps whatever the others have added. A
   * stand-in sees to the data sources that are made before then, as for an advisor or another
   * post-processor.
   */
  @Override
  public void postProcessBeanFactory(ConfigurableListableBeanFactory factory) {
    List<BeanPostProcessor> registered =
        ((org.springframework.beans.factory.support.AbstractBeanFactory) factory)
            .getBeanPostProcessors();
    DataSourceWrapper wrapper = this;
    factory.addBeanPostProcessor(
        new DestructionAwareBeanPostProcessor() {
          @Override
          public Object postProcessAfterInitialization(Object bean, String name) {
            return registered.contains(wrapper)
                ? bean
                : wrapper.postProcessAfterInitialization(bean, name);
          }

          @Override
          public boolean requiresDestruction(Object bean) {
            return wrapper.requiresDestruction(bean);
          }

          @Override
          public void postProcessBeforeDestruction(Object bean, String name) {
            wrapper.postProcessBeforeDestruction(bean, name);
          }
        });
  }

  public List<Source> all() {
    return Collections.unmodifiableList(sources);
  }

  /** Runs the action for each data source, also for those that are made later. */
  public synchronized void forEach(Consumer<Source> action) {
    listeners.add(action);
    sources.forEach(action);
  }

  /** Returns the primary data source, or if none is, the first. */
  public Source primary() {
    DataSource unique = beans.getBeanProvider(DataSource.class).getIfUnique();
    TxCacheDataSource wrapper =
        find(unique == null ? beans.getBeanProvider(DataSource.class).iterator().next() : unique);
    return sources.stream()
        .filter(source -> source.dataSource().equals(wrapper))
        .findAny()
        .orElseThrow(
            () ->
                new IllegalStateException(
                    "TxCache could not wrap the data source, which was made too early or registered as a ready object. Declare it with @Bean and inject it lazily, or set txcache.enabled=false."));
  }

  private synchronized void add(String name, TxCacheDataSource wrapper) {
    if (sources.stream().noneMatch(known -> known.dataSource().equals(wrapper))) {
      Source source = Source.of(name, wrapper);
      sources.add(source);
      listeners.forEach(listener -> listener.accept(source));
    }
  }

  /** Returns the wrapper that is this bean's own. {@code unwrap} could reach a router's target. */
  private static @Nullable TxCacheDataSource find(@Nullable DataSource bean) {
    if (bean instanceof TransactionAwareDataSourceProxy aware) {
      return find(aware.getTargetDataSource());
    }
    if (bean instanceof org.springframework.aop.framework.Advised proxy) {
      for (Advisor advisor : proxy.getAdvisors()) {
        if (advisor.getAdvice() instanceof Redirect redirect) {
          return redirect.wrapper;
        }
      }
      return AopProxyUtils.getSingletonTarget(bean) instanceof DataSource inner
          ? find(inner)
          : null;
    }
    return bean instanceof TxCacheDataSource wrapper ? wrapper : null;
  }

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    if (!(bean instanceof DataSource source)) {
      return bean;
    }
    TxCacheDataSource existing = find(source);
    if (existing != null) {
      add(name, existing);
      return bean;
    }
    // Transaction managers go straight to its target.
    if (source instanceof TransactionAwareDataSourceProxy aware) {
      aware.setTargetDataSource(wrap(requireNonNull(aware.getTargetDataSource()), name));
      return bean;
    }
    return wrap(source, name);
  }

  private DataSource wrap(DataSource source, String name) {
    DataSource feed = routersUsualTarget(source);
    TxCacheDataSource wrapper =
        new TxCacheDataSource(source, feed == null ? options : options.withFeedDataSource(feed));
    add(name, wrapper);

    ProxyFactory factory = new ProxyFactory(source);
    factory.setProxyTargetClass(canSubclass(source.getClass()));
    factory.addAdvice(new Redirect(wrapper));
    return (DataSource) factory.getProxy(source.getClass().getClassLoader());
  }

  /**
   * Returns the pool under a router or a lazy proxy, since the feed's thread has no routing key.
   */
  private static @Nullable DataSource routersUsualTarget(DataSource source) {
    DataSource inner = null;
    if (AopProxyUtils.getSingletonTarget(source) instanceof DataSource proxied) {
      inner = proxied;
    } else if (source instanceof LazyConnectionDataSourceProxy lazy) {
      inner = lazy.getTargetDataSource();
    } else if (source instanceof AbstractRoutingDataSource router) {
      inner = usualTarget(router);
    }
    return inner == null ? null : Objects.requireNonNullElse(routersUsualTarget(inner), inner);
  }

  private static @Nullable DataSource usualTarget(AbstractRoutingDataSource router) {
    try {
      return router.getResolvedDefaultDataSource() != null
          ? router.getResolvedDefaultDataSource()
          : router.getResolvedDataSources().values().stream().findFirst().orElse(null);
    } catch (IllegalStateException noFixedTargets) {
      return null;
    }
  }

  /** A final method would run on the proxy's own, empty, fields. */
  private static boolean canSubclass(Class<?> type) {
    return !Modifier.isFinal(type.getModifiers())
        && Arrays.stream(type.getMethods())
            .filter(method -> method.getDeclaringClass() != Object.class)
            .noneMatch(method -> Modifier.isFinal(method.getModifiers()));
  }

  @Override
  public boolean requiresDestruction(Object bean) {
    return bean instanceof DataSource;
  }

  @Override
  public void postProcessBeforeDestruction(Object bean, String name) {
    List<Source> ended = sources.stream().filter(source -> source.name().equals(name)).toList();
    sources.removeAll(ended);
    ended.forEach(source -> source.dataSource().close());
  }

  private record Redirect(TxCacheDataSource wrapper) implements MethodInterceptor {
    @Override
    public @Nullable Object invoke(MethodInvocation call) throws Throwable {
      Object[] arguments = call.getArguments();
      return switch (call.getMethod().getName()) {
        case "getConnection" ->
            switch (arguments.length) {
              case 0 -> wrapper.getConnection();
              case 2 -> wrapper.getConnection((String) arguments[0], (String) arguments[1]);
              default -> call.proceed();
            };
        case "unwrap" -> wrapper.unwrap((Class<?>) arguments[0]);
        case "isWrapperFor" -> wrapper.isWrapperFor((Class<?>) arguments[0]);
        default -> call.proceed();
      };
    }
  }
}
