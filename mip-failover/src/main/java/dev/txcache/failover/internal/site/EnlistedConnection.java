package dev.txcache.failover.internal.site;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.Connection;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The connection that an instance's work gets. It sees to it that the instance begins first, and
 * that only the coordinator ends the transaction. Afterwards it is closed, but a library that still
 * wants to commit or roll back may do so, to no effect. What goes around it meets the {@link
 * TransactionGuard}.
 */
final class EnlistedConnection implements InvocationHandler {
  /** These can come before the transaction's first statement, and some must. */
  private static final Set<String> NEED_NO_INSTANCE =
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
          "setNetworkTimeout",
          "setTransactionIsolation");

  private final Branch branch;
  private final SiteConnection link;
  private final Connection connection;

  private EnlistedConnection(Branch branch, SiteConnection link, Connection connection) {
    this.link = link;
    this.branch = branch;
    this.connection = connection;
  }

  static Connection of(Branch branch, SiteConnection link, Connection connection) {
    return Proxies.of(Connection.class, new EnlistedConnection(branch, link, connection));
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
      // A commit that is only put off changes nothing, so the work may ignore that error.
      throw name.equals("rollback") ? branch.refuseEnd() : Branch.notTheWorksToEnd();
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
    branch.checkWorking();
    if (method.getName().equals("setTransactionIsolation")) {
      branch.restartIfUnused();
      link.keepIsolation();
    }
    if (!NEED_NO_INSTANCE.contains(method.getName())) {
      if (branch.canPrefixBegin()
          && method.getName().equals("prepareStatement")
          && arguments.length == 1
          && FirstStatement.canBePrefixed((String) arguments[0])) {
        String sql = (String) arguments[0];
        return FirstStatement.wrap(branch, connection.prepareStatement(sql), sql);
      }
      branch.use();
    }
    return Proxies.forward(connection, method, arguments);
  }
}
