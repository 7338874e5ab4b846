package dev.txcache.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.TxCacheDataSource;
import dev.txcache.TxCacheOptions;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;
import org.springframework.beans.factory.config.DestructionAwareBeanPostProcessor;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;

/**
 * Wraps every data source bean, so that no SQL of a cacheable method goes unseen. The bean keeps
 * its class, for whoever injects the pool by type or reads its metrics.
 */
final class DataSourceWrapper implements DestructionAwareBeanPostProcessor {
  private final TxCacheOptions options;
  private final Map<String, TxCacheDataSource> wrappers = new ConcurrentHashMap<>();

  DataSourceWrapper(TxCacheOptions options) {
    this.options = options;
  }

  /** Returns the wrapper that is this bean's own. {@code unwrap} could reach a router's target. */
  static @Nullable TxCacheDataSource find(@Nullable DataSource bean) {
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
    if (!(bean instanceof DataSource source) || find(source) != null) {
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
    TxCacheDataSource wrapper = new TxCacheDataSource(source, options);
    wrappers.put(name, wrapper);

    ProxyFactory factory = new ProxyFactory(source);
    factory.setProxyTargetClass(canSubclass(source.getClass()));
    factory.addAdvice(new Redirect(wrapper));
    return (DataSource) factory.getProxy(source.getClass().getClassLoader());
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
    TxCacheDataSource wrapper = wrappers.remove(name);
    if (wrapper != null) {
      wrapper.close();
    }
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
