package dev.txcache.internal.jdbc;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.postgres.Backend;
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
  private static final String PGJDBC_API = "uses COPY, large objects or another API of pgjdbc's";

  private final LazyConnection connection;
  private @Nullable LargeObjectManager largeObjects;

  private PgjdbcConnection(LazyConnection connection) {
    this.connection = connection;
  }

  static Connection of(LazyConnection connection) {
    return Wrappers.proxy(BaseConnection.class, new PgjdbcConnection(connection));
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
          : Wrappers.invoke(connection, method, arguments);
    }
    BaseConnection self = (BaseConnection) proxy;
    return switch (method.getName()) {
      case "getCopyAPI" -> new CopyManager(self);
      case "getFastpathAPI" -> new Fastpath(self);
      case "getLargeObjectAPI" -> largeObjects(self);
      case "getQueryExecutor" -> Wrappers.proxy(QueryExecutor.class, this::invokeOnExecutor);
      case "execSQLQuery", "execSQLUpdate", "alterUserPassword" ->
          runUnfollowed(pgjdbc(), method, arguments);
      default -> Wrappers.invoke(pgjdbc(), method, arguments);
    };
  }

  private @Nullable Object invokeOnExecutor(
      Object proxy, Method method, @Nullable Object[] arguments) throws SQLException {
    QueryExecutor executor = pgjdbc().getQueryExecutor();
    return switch (method.getName()) {
      case "equals" -> proxy == arguments[0];
      case "execute", "fetch", "fastpathCall" -> runUnfollowed(executor, method, arguments);
      case "startCopy" -> watchEnd(runUnfollowed(executor, method, arguments));
      default -> Wrappers.invoke(executor, method, arguments);
    };
  }

  /** In autocommit mode a COPY commits as its data ends, which other threads must see at once. */
  private @Nullable Object watchEnd(@Nullable Object copy) {
    if (!(copy instanceof CopyIn) || copy instanceof CopyDual) {
      return copy;
    }
    return Wrappers.proxy(
        CopyIn.class,
        (proxy, method, arguments) -> {
          if (method.getName().equals("equals")) {
            return proxy == arguments[0];
          }
          Object result = Wrappers.invoke(copy, method, arguments);
          if (method.getName().equals("endCopy")) {
            connection.session().loan().observeCommit();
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

  private @Nullable Object runUnfollowed(Object target, Method method, @Nullable Object[] arguments)
      throws SQLException {
    // A COPY commits when its data ends, which is after this call.
    connection.session().loan().expectHiddenCommits();
    return connection
        .runner()
        .runUnfollowed(PGJDBC_API, () -> Wrappers.invoke(target, method, arguments));
  }

  /** Some of its methods work on a closed connection, or from another thread. */
  private BaseConnection pgjdbc() throws SQLException {
    Loan loan = connection.session().loan();
    if (loan.backend() == null) {
      connection.session().physical();
    }
    Backend backend = requireNonNull(loan.backend());
    return backend.pgjdbc();
  }
}
