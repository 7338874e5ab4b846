package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.DatabaseMetaData;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import org.jspecify.annotations.Nullable;

/** Wraps {@link DatabaseMetaData}, which is too rarely used to deserve more than a proxy. */
final class TrackedMetaData implements InvocationHandler {
  private final LazyConnection connection;
  private final DatabaseMetaData delegate;

  private TrackedMetaData(LazyConnection connection, DatabaseMetaData delegate) {
    this.connection = connection;
    this.delegate = delegate;
  }

  static DatabaseMetaData of(LazyConnection connection, DatabaseMetaData delegate) {
    return (DatabaseMetaData)
        Proxy.newProxyInstance(
            TrackedMetaData.class.getClassLoader(),
            new Class<?>[] {DatabaseMetaData.class},
            new TrackedMetaData(connection, delegate));
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object[] arguments)
      throws SQLException {
    if (method.getReturnType() == ResultSet.class) {
      ResultSet rows =
          connection
              .runner()
              .runUnfollowed("reads the catalogs", () -> (ResultSet) forward(method, arguments));
      Statement statement = rows == null ? null : rows.getStatement();
      return rows == null || statement == null
          ? rows
          : new TrackedStatement<>(connection, statement).wrap(rows);
    }
    return switch (method.getName()) {
      case "getConnection" -> connection;
      case "equals" -> proxy == arguments[0];
      case "unwrap" ->
          Wrappers.unwrap(proxy, delegate, (Class<?>) requireNonNull(arguments[0]), connection);
      default -> forward(method, arguments);
    };
  }

  private @Nullable Object forward(Method method, @Nullable Object[] arguments)
      throws SQLException {
    try {
      return method.invoke(delegate, arguments);
    } catch (ReflectiveOperationException e) {
      if (e.getCause() instanceof SQLException cause) {
        throw cause;
      }
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }
}
