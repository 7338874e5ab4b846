package dev.txcache.spring.internal.source;

import java.util.Arrays;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.aop.framework.ProxyFactory;

/**
 * Passes the real pool to Boot's providers of pool metadata. For gauges such as {@code
 * jdbc.connections.active} they read its fields, which are empty in TxCache's proxy.
 */
final class PoolMetadata implements MethodInterceptor {
  /** By name, since Boot 4 has it in a module that an application need not have. */
  private static final String PROVIDER =
      "org.springframework.boot.jdbc.metadata.DataSourcePoolMetadataProvider";

  private PoolMetadata() {}

  /** Proxies only Boot's providers, which are lambdas that nobody can inject by class. */
  static Object adapt(Object bean) {
    Class<?> type = bean.getClass();
    if (!type.isHidden()
        || Arrays.stream(type.getInterfaces()).noneMatch(each -> each.getName().equals(PROVIDER))) {
      return bean;
    }
    ProxyFactory factory = new ProxyFactory(bean);
    factory.addAdvice(new PoolMetadata());
    return factory.getProxy(type.getClassLoader());
  }

  @Override
  public @Nullable Object invoke(MethodInvocation call) throws Throwable {
    Object[] arguments = call.getArguments();
    if (arguments.length == 1
        && arguments[0] instanceof DataSource source
        && DataSourceRedirect.find(source) != null
        && AopProxyUtils.getSingletonTarget(source) instanceof DataSource pool) {
      arguments[0] = pool;
    }
    return call.proceed();
  }
}
