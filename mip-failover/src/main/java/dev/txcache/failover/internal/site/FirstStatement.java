package dev.txcache.failover.internal.site;

import java.io.Closeable;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A statement with the call that begins the instance in front, so that both take one round trip.
 * For anything but setting parameters and running once, it turns into the plain statement.
 */
final class FirstStatement implements InvocationHandler {
  private static final Pattern SINGLE =
      Pattern.compile("(?i)[\\s(]*+(select|insert|update|delete|with|merge)\\b[^;]*+[;\\s]*+");
  private static final Set<String> RUN =
      Set.of("execute", "executeQuery", "executeUpdate", "executeLargeUpdate");
  private static final Set<String> SET_UP =
      Set.of("clearParameters", "setFetchSize", "setMaxRows", "setQueryTimeout");
  private static final Set<String> SAME_FOR_BOTH =
      Set.of(
          "cancel",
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
          "isClosed");

  private interface Step {
    void applyTo(PreparedStatement plain) throws Throwable;
  }

  private final Branch branch;
  private final Connection connection;
  private final String sql;
  private final PreparedStatement joined;
  private final List<Step> setUp = new ArrayList<>();
  private volatile @Nullable PreparedStatement plain;

  private FirstStatement(Branch branch, Connection connection, String sql) throws SQLException {
    this.branch = branch;
    this.connection = connection;
    this.sql = sql;
    this.joined = connection.prepareStatement(Branch.BEGIN + ";" + sql);
  }

  static boolean canCarryBegin(String sql) {
    return SINGLE.matcher(sql).matches();
  }

  static PreparedStatement of(Branch branch, Connection connection, String sql)
      throws SQLException {
    return Proxies.of(PreparedStatement.class, new FirstStatement(branch, connection, sql));
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    String name = method.getName();
    if (method.getDeclaringClass() == Object.class) {
      return Proxies.byIdentity(proxy, method, arguments);
    }
    if (name.equals("getConnection")) {
      return branch.enlisted();
    }
    if (name.equals("close")) {
      joined.close();
    }
    if (plain == null) {
      if (SAME_FOR_BOTH.contains(name) || joined.isClosed()) {
        return Proxies.forward(joined, method, arguments);
      }
      if (SET_UP.contains(name) || setsValue(name, arguments)) {
        set(method, arguments);
        return null;
      }
      if (RUN.contains(name) && arguments.length == 0 && branch.canCarryBegin()) {
        return run(name);
      }
    }
    return Proxies.forward(plain(), method, arguments);
  }

  /** A stream could not be read again for the plain statement. */
  private static boolean setsValue(String name, Object[] arguments) {
    return name.startsWith("set")
        && arguments.length > 1
        && arguments[0] instanceof Integer index
        && index > 0
        && !(arguments[1] instanceof Closeable);
  }

  private void set(Method method, Object[] arguments) throws Throwable {
    Object[] shifted = arguments.clone();
    if (arguments.length > 1) {
      shifted[0] = (Integer) arguments[0] + Branch.BEGIN_PARAMETERS;
    }
    try {
      Proxies.forward(joined, method, shifted);
      setUp.add(statement -> Proxies.forward(statement, method, arguments));
    } catch (SQLException e) {
      // So that the error counts parameters as the caller does.
      Proxies.forward(plain(), method, arguments);
    }
  }

  private Object run(String how) throws SQLException {
    branch.beginWith(joined);
    boolean hasRows = joined.getMoreResults();
    if (how.equals("execute")) {
      return hasRows;
    }
    if (hasRows != how.equals("executeQuery")) {
      throw hasRows
          ? new SQLException("A result was returned when none was expected.", "0100E")
          : new SQLException("No results were returned by the query.", "02000");
    }
    return switch (how) {
      case "executeQuery" -> joined.getResultSet();
      case "executeUpdate" -> joined.getUpdateCount();
      default -> joined.getLargeUpdateCount();
    };
  }

  private PreparedStatement plain() throws Throwable {
    PreparedStatement statement = plain;
    if (statement == null) {
      branch.use();
      statement = connection.prepareStatement(sql);
      plain = statement;
      for (Step step : setUp) {
        step.applyTo(statement);
      }
    }
    return statement;
  }
}
