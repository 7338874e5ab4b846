package dev.txcache.failover.testing;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.Statement;
import java.util.Comparator;
import java.util.Map;
import java.util.concurrent.Callable;
import javax.sql.DataSource;

/** Lets a test act before and after each step that a coordinator takes at a site. */
public final class Faults {
  public enum Step {
    BEFORE_BEGIN,
    AFTER_BEGIN,
    BEFORE_VOTE,
    AFTER_VOTE,
    BEFORE_COMMIT,
    AFTER_COMMIT,
    BEFORE_READ,
    AFTER_READ,
    BEFORE_ROLLBACK,
    AFTER_ROLLBACK
  }

  public interface Hook {
    void at(Step step, String site, Connection connection) throws Exception;
  }

  private static final Map<String, String> STEP_OF_WORDS =
      Map.of(
          "mip.begin(",
          "BEGIN",
          "mip.vote(",
          "VOTE",
          "COMMIT PREPARED",
          "COMMIT",
          "mip.instances(",
          "READ",
          "ROLLBACK PREPARED",
          "ROLLBACK");

  private interface Around {
    Object call(Method method, Object[] arguments, Callable<Object> proceed) throws Exception;
  }

  private Faults() {}

  public static DataSource around(DataSource source, String site, Hook hook) {
    return proxy(
        DataSource.class,
        source,
        (method, arguments, proceed) -> {
          Object made = proceed.call();
          return made instanceof Connection connection ? around(connection, site, hook) : made;
        });
  }

  private static Connection around(Connection connection, String site, Hook hook) {
    return proxy(
        Connection.class,
        connection,
        (making, given, make) -> {
          Object made = make.call();
          if (!(made instanceof Statement)) {
            return made;
          }
          return proxy(
              making.getReturnType(),
              made,
              (method, arguments, proceed) -> {
                String step =
                    method.getName().equals("execute")
                        ? stepOf(given == null ? arguments[0] : given[0])
                        : null;
                if (step == null) {
                  return proceed.call();
                }
                hook.at(Step.valueOf("BEFORE_" + step), site, connection);
                Object result = proceed.call();
                hook.at(Step.valueOf("AFTER_" + step), site, connection);
                return result;
              });
        });
  }

  private static String stepOf(Object sql) {
    return STEP_OF_WORDS.keySet().stream()
        .filter(sql.toString()::contains)
        .min(Comparator.comparing(sql.toString()::indexOf))
        .map(STEP_OF_WORDS::get)
        .orElse(null);
  }

  private static <T> T proxy(Class<T> type, Object target, Around around) {
    InvocationHandler handler =
        (proxy, method, arguments) ->
            around.call(
                method,
                arguments,
                () -> {
                  try {
                    return method.invoke(target, arguments);
                  } catch (InvocationTargetException e) {
                    throw (Exception) e.getCause();
                  }
                });
    return type.cast(
        Proxy.newProxyInstance(Faults.class.getClassLoader(), new Class<?>[] {type}, handler));
  }
}
