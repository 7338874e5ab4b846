package dev.txcache.internal.wrapper;

import dev.txcache.internal.pgjdbc.Proxies;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import org.jspecify.annotations.Nullable;
import org.postgresql.copy.CopyDual;
import org.postgresql.copy.CopyIn;
import org.postgresql.copy.CopyManager;
import org.postgresql.core.BaseConnection;
import org.postgresql.core.QueryExecutor;
import org.postgresql.fastpath.Fastpath;
import org.postgresql.largeobject.LargeObjectManager;

/**
 * Gives a connection pgjdbc's own interfaces, for code that casts to them. It is a proxy because
 * they gain methods from one version of pgjdbc to the next.
 *
 * <p>COPY and large objects are made over this proxy, so each use of them is seen, however early
 * the application asked for them.
 */
final class PgjdbcConnection implements InvocationHandler {
  private static final String PGJDBC_API = "COPY, large objects or another API of pgjdbc's";

  private final LazyConnection connection;
  private @Nullable LargeObjectManager largeObjects;

  private PgjdbcConnection(LazyConnection connection) {
    this.connection = connection;
  }

  static Connection of(LazyConnection connection) {
    return Proxies.of(BaseConnection.class, new PgjdbcConnection(connection));
  }

  /** Returns null if it is not one of these. */
  static @Nullable LazyConnection behind(Connection candidate) {
    return Proxy.isProxyClass(candidate.getClass())
            && Proxy.getInvocationHandler(candidate) instanceof PgjdbcConnection handler
        ? handler.connection
        : null;
  }

  @Override
  @SuppressWarnings("deprecation") // Fastpath, on which large objects are built
  public @Nullable Object invoke(Object proxy, Method method, @Nullable Object[] arguments)
      throws SQLException {
    if (method.getDeclaringClass().isInstance(connection)) {
      return method.getName().equals("equals")
          ? (Object) (proxy == arguments[0])
          : Proxies.invoke(connection, method, arguments);
    }
    BaseConnection self = (BaseConnection) proxy;
    return switch (method.getName()) {
      case "getCopyAPI" -> new CopyManager(self);
      case "getFastpathAPI" -> new Fastpath(self);
      case "getLargeObjectAPI" -> largeObjects(self);
      case "getQueryExecutor" -> Proxies.of(QueryExecutor.class, this::invokeOnExecutor);
      case "execSQLQuery", "execSQLUpdate", "alterUserPassword" ->
          runUntracked(connection.session().pgjdbc(), method, arguments);
      default -> Proxies.invoke(connection.session().pgjdbc(), method, arguments);
    };
  }

  private @Nullable Object invokeOnExecutor(
      Object proxy, Method method, @Nullable Object[] arguments) throws SQLException {
    QueryExecutor executor = connection.session().pgjdbc().getQueryExecutor();
    return switch (method.getName()) {
      case "equals" -> proxy == arguments[0];
      case "execute", "fetch", "fastpathCall" -> runUntracked(executor, method, arguments);
      case "startCopy" -> watchEnd(runUntracked(executor, method, arguments));
      default -> Proxies.invoke(executor, method, arguments);
    };
  }

  /** In autocommit mode a COPY commits as its data ends, which other threads must see at once. */
  private @Nullable Object watchEnd(@Nullable Object copy) {
    if (!(copy instanceof CopyIn) || copy instanceof CopyDual) {
      return copy;
    }
    return Proxies.of(
        CopyIn.class,
        (proxy, method, arguments) -> {
          if (method.getName().equals("equals")) {
            return proxy == arguments[0];
          }
          Object result = Proxies.invoke(copy, method, arguments);
          if (method.getName().equals("endCopy")) {
            connection.session().onCopyEnded();
          }
          return result;
        });
  }

  private LargeObjectManager largeObjects(BaseConnection self) throws SQLException {
    if (largeObjects == null) {
      largeObjects = new LargeObjectManager(self);
    }
    return largeObjects;
  }

  private @Nullable Object runUntracked(Object target, Method method, @Nullable Object[] arguments)
      throws SQLException {
    // A COPY commits when its data ends, which is after this call.
    connection.session().expectHiddenCommits();
    return connection
        .session()
        .runUntracked(PGJDBC_API, () -> Proxies.invoke(target, method, arguments));
  }
}
