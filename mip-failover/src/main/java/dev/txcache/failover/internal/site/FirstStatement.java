package dev.txcache.failover.internal.site;

import dev.txcache.internal.statement.BoundStatement;
import dev.txcache.internal.statement.PrefixedStatement;
import java.io.Closeable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.Blob;
import java.sql.Clob;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Wraps a statement that the work has prepared before its branch began, to save a round trip. If
 * the work only binds and executes it, a {@link PrefixedStatement} runs in its place, with {@code
 * mip.begin()} in front, and supplies the results until the next execution.
 *
 * <p>Any method that is not listed here begins the branch first, since it may reach the server or
 * change a setting that {@link BoundStatement} cannot see. Only {@code cancel} is thread-safe.
 */
final class FirstStatement implements InvocationHandler {
  private static final Pattern QUERY_START =
      Pattern.compile("(?i)[\\s(]*+(select|insert|update|delete|with|merge)\\b");
  private static final Set<String> EXECUTE_METHODS =
      Set.of("execute", "executeQuery", "executeUpdate", "executeLargeUpdate");
  private static final Set<String> LAST_EXECUTION_METHODS =
      Set.of(
          "cancel",
          "clearWarnings",
          "getLargeUpdateCount",
          "getMoreResults",
          "getResultSet",
          "getUpdateCount",
          "getWarnings");
  private static final Set<String> LOCAL_METHODS =
      Set.of(
          "clearParameters",
          "close",
          "getFetchSize",
          "getMaxRows",
          "getQueryTimeout",
          "isClosed",
          "setFetchSize",
          "setMaxRows",
          "setQueryTimeout");

  private final Branch branch;
  private final PreparedStatement plain;
  private final String sql;
  private volatile @Nullable PrefixedStatement prefixed;

  private FirstStatement(Branch branch, PreparedStatement plain, String sql) {
    this.branch = branch;
    this.plain = plain;
    this.sql = sql;
  }

  static boolean canBePrefixed(String sql) {
    int end = sql.indexOf(';');
    return QUERY_START.matcher(sql).lookingAt()
        && (end < 0 || sql.substring(end).replace(";", "").isBlank());
  }

  static PreparedStatement wrap(Branch branch, PreparedStatement plain, String sql) {
    return Proxies.of(PreparedStatement.class, new FirstStatement(branch, plain, sql));
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    String name = method.getName();
    if (method.getDeclaringClass() == Object.class) {
      return Proxies.byIdentity(proxy, method, arguments);
    } else if (name.equals("getConnection")) {
      return branch.workConnection();
    }
    PrefixedStatement last = prefixed;
    if (last != null && (name.equals("close") || name.startsWith("execute") || plain.isClosed())) {
      prefixed = null;
      last.close();
    } else if (last != null && LAST_EXECUTION_METHODS.contains(name)) {
      return switch (name) {
        case "getResultSet" -> last.rows();
        case "getUpdateCount" -> last.updateCount();
        case "getLargeUpdateCount" -> last.largeUpdateCount();
        case "getMoreResults" -> {
          last.skipResult(given == null || !given[0].equals(Statement.KEEP_CURRENT_RESULT));
          yield false;
        }
        default -> Proxies.forward(last.statement(), method, arguments);
      };
    }
    if (EXECUTE_METHODS.contains(name) && given == null && branch.canPrefixBegin()) {
      BoundStatement bound = BoundStatement.ofPrepared(plain, sql);
      if (bound.isComplete()) {
        return executePrefixed(name, bound);
      }
    }
    boolean isLocal = LOCAL_METHODS.contains(name) || LAST_EXECUTION_METHODS.contains(name);
    if (!isLocal && !setsValue(name, arguments) && !plain.isClosed()) {
      branch.beforeUse();
    }
    return Proxies.forward(plain, method, arguments);
  }

  /**
   * Returns whether the call only binds a parameter. pgjdbc may look a type up for that, but
   * outside any transaction. A large object, which may come as a stream, is written at once.
   */
  private static boolean setsValue(String name, Object[] arguments) {
    return name.startsWith("set")
        && arguments.length > 1
        && !(arguments[1] instanceof Blob
            || arguments[1] instanceof Clob
            || arguments[1] instanceof Closeable);
  }

  private @Nullable Object executePrefixed(String method, BoundStatement bound)
      throws SQLException {
    PrefixedStatement statement = branch.prefixWithBegin(bound);
    prefixed = statement;
    branch.beginWith(statement);
    boolean hasRows = statement.rows() != null;
    if (hasRows && method.endsWith("Update")) {
      throw new SQLException("A result was returned when none was expected.", "0100E");
    }
    return switch (method) {
      case "execute" -> hasRows;
      case "executeQuery" -> statement.requireRows();
      case "executeUpdate" -> statement.updateCount();
      default -> statement.largeUpdateCount();
    };
  }
}
