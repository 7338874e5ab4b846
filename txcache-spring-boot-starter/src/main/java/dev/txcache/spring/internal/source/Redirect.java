package dev.txcache.spring.internal.source;

import dev.txcache.TxCacheDataSource;
import javax.sql.DataSource;
import org.aopalliance.intercept.MethodInterceptor;
import org.aopalliance.intercept.MethodInvocation;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.aop.framework.Advised;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.jdbc.datasource.TransactionAwareDataSourceProxy;

/** Sends a data source bean's requests for connections to its wrapper. */
record Redirect(TxCacheDataSource wrapper) implements MethodInterceptor {
  /** Returns the wrapper that is this bean's own. {@code unwrap} could reach a router's target. */
  static @Nullable TxCacheDataSource find(@Nullable DataSource bean) {
    if (bean instanceof TransactionAwareDataSourceProxy aware) {
      return find(aware.getTargetDataSource());
    }
    if (bean instanceof Advised proxy) {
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
