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
  private static final Pattern SINGLE_QUERY =
      Pattern.compile("(?i)[\\s(]*+(select|insert|update|delete|with|merge)\\b[^;]*+[;\\s]*+");
  private static final Set<String> EXECUTE_METHODS =
      Set.of("execute", "executeQuery", "executeUpdate", "executeLargeUpdate");
  private static final Set<String> LOCAL_METHODS =
      Set.of(
          "cancel",
          "clearParameters",
          "clearWarnings",
          "close",
          "getFetchSize",
          "getLargeUpdateCount",
          "getMaxRows",
          "getMoreResults",
          "getQueryTimeout",
          "getResultSet",
          "getUpdateCount",
          "getWarnings",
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
    return SINGLE_QUERY.matcher(sql).matches();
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
      return branch.enlisted();
    }
    PrefixedStatement last = prefixed;
    if (last != null && (name.equals("close") || name.startsWith("execute") || plain.isClosed())) {
      prefixed = null;
      last.close();
    } else if (last != null) {
      switch (name) {
        case "cancel", "getWarnings", "clearWarnings":
          return Proxies.forward(last.statement(), method, arguments);
        case "getResultSet":
          return last.rows();
        case "getUpdateCount":
          return intUpdateCount(last);
        case "getLargeUpdateCount":
          return last.updateCount();
        case "getMoreResults":
          last.skipResult(given == null || !given[0].equals(Statement.KEEP_CURRENT_RESULT));
          return false;
        default:
      }
    }
    if (EXECUTE_METHODS.contains(name) && given == null && branch.canPrefixBegin()) {
      BoundStatement bound = BoundStatement.ofPrepared(plain, sql);
      if (bound.isComplete()) {
        return executePrefixed(name, bound);
      }
    }
    if (!setsValue(name, arguments) && !LOCAL_METHODS.contains(name) && !plain.isClosed()) {
      branch.use();
    }
    return Proxies.forward(plain, method, arguments);
  }

  /**
   * Returns whether the call binds a parameter without writing to the server, as a large object or
   * a stream for one would. pgjdbc may look a type up, but opens no transaction for that.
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
    if (method.equals("execute")) {
      return hasRows;
    } else if (hasRows != method.equals("executeQuery")) {
      throw hasRows
          ? new SQLException("A result was returned when none was expected.", "0100E")
          : new SQLException("No results were returned by the query.", "02000");
    }
    return switch (method) {
      case "executeQuery" -> statement.rows();
      case "executeUpdate" -> intUpdateCount(statement);
      default -> statement.updateCount();
    };
  }

  private static int intUpdateCount(PrefixedStatement statement) {
    long count = statement.updateCount();
    return count > Integer.MAX_VALUE ? Statement.SUCCESS_NO_INFO : (int) count;
  }
}
