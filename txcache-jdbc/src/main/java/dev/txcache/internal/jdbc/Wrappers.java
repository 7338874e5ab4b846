package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.Reasons;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.SQLException;
import java.sql.Wrapper;
import org.jspecify.annotations.Nullable;

/** What the wrappers of a connection's objects have in common. */
final class Wrappers {
  private Wrappers() {}

  /** What the caller does with pgjdbc's own object is out of sight, so it is taken for SQL. */
  static <T> T unwrap(Object wrapper, Wrapper delegate, Class<T> type, LazyConnection connection)
      throws SQLException {
    if (type.isInstance(wrapper)) {
      return type.cast(wrapper);
    }
    T unwrapped = type.isInstance(delegate) ? type.cast(delegate) : delegate.unwrap(type);
    connection.session().loan().expose();
    connection.runner().runUnfollowed(Reasons.UNWRAPPED, () -> null);
    return unwrapped;
  }

  static <T> T proxy(Class<T> type, InvocationHandler handler) {
    return type.cast(
        Proxy.newProxyInstance(Wrappers.class.getClassLoader(), new Class<?>[] {type}, handler));
  }

  /** Calls a method for a proxy, and throws what it throws. */
  static @Nullable Object invoke(Object target, Method method, @Nullable Object[] arguments)
      throws SQLException {
    try {
      return method.invoke(target, arguments);
    } catch (ReflectiveOperationException e) {
      if (e.getCause() instanceof SQLException cause) {
        throw cause;
      } else if (e.getCause() instanceof Error cause) {
        throw cause;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }
}
