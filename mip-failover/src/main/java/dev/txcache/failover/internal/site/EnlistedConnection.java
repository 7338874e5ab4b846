package dev.txcache.failover.internal.site;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The connection that an instance's work gets. It begins the branch before the work's first
 * statement, and lets only the coordinator end the transaction. After the work it acts as closed,
 * except that commit and rollback do nothing, since libraries still call them. Calls that bypass
 * this proxy are checked by the {@link TransactionGuard}.
 */
final class EnlistedConnection implements InvocationHandler {
  /** These methods do not begin the branch. Some work only before a transaction has begun. */
  private static final Set<String> ALLOWED_BEFORE_BEGIN =
      Set.of(
          "abort",
          "clearWarnings",
          "getHoldability",
          "getMetaData",
          "getNetworkTimeout",
          "getTransactionIsolation",
          "getWarnings",
          "isReadOnly",
          "isValid",
          "isWrapperFor",
          "setNetworkTimeout");

  private final Branch branch;
  private final Connection connection;

  private EnlistedConnection(Branch branch, Connection connection) {
    this.branch = branch;
    this.connection = connection;
  }

  static Connection of(Branch branch, Connection connection) {
    return Proxies.of(Connection.class, new EnlistedConnection(branch, connection));
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object[] given) throws Throwable {
    Object[] arguments = given == null ? new Object[0] : given;
    String name = method.getName();
    if (method.getDeclaringClass() == Object.class) {
      return Proxies.byIdentity(proxy, method, arguments);
    }
    boolean endsTransaction =
        name.equals("commit")
            || (name.equals("rollback") && arguments.length == 0)
            || (name.equals("setAutoCommit") && (Boolean) arguments[0]);
    if (endsTransaction && branch.isWorking()) {
      // The work may ignore a refused commit, which is only postponed, but not a refused rollback.
      throw name.equals("rollback") ? branch.refuseEnd() : Branch.endRefusedError();
    }
    if (endsTransaction || name.equals("close") || name.equals("setAutoCommit")) {
      return null;
    }
    return switch (name) {
      case "getAutoCommit" -> false;
      case "isClosed" -> !branch.isWorking() || connection.isClosed();
      case "getWarnings", "clearWarnings" -> branch.isWorking() ? forward(method, arguments) : null;
      case "unwrap" ->
          ((Class<?>) arguments[0]).isInstance(proxy) ? proxy : forward(method, arguments);
      default -> forward(method, arguments);
    };
  }

  private @Nullable Object forward(Method method, Object[] arguments) throws Throwable {
    branch.checkIsWorking();
    if (method.getName().equals("setTransactionIsolation")) {
      branch.setIsolation((Integer) arguments[0]);
      return null;
    }
    if (method.getName().equals("prepareStatement")
        && arguments.length == 1
        && arguments[0] instanceof String sql
        && branch.canPrefixBegin()
        && FirstStatement.canBePrefixed(sql)) {
      return FirstStatement.wrap(branch, connection.prepareStatement(sql), sql);
    } else if (!ALLOWED_BEFORE_BEGIN.contains(method.getName())) {
      branch.beforeUse();
    }
    return Proxies.forward(connection, method, arguments);
  }
}
