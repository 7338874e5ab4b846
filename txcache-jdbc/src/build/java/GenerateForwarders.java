import java.io.IOException;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.lang.reflect.Type;
import java.lang.reflect.TypeVariable;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.Statement;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Writes the logic-free bases of the JDBC wrappers. The build runs this file as a program.
 *
 * <p>Overloads that a wrapper treats alike go through one hook of its own. Any other method that
 * runs SQL, leads to another JDBC object or may not throw SQLException is left abstract, so that
 * the compiler notices one that a wrapper forgets.
 */
public final class GenerateForwarders {
  private static final List<Class<?>> WRAPPED =
      List.of(
          Connection.class,
          Statement.class,
          PreparedStatement.class,
          CallableStatement.class,
          java.sql.DatabaseMetaData.class,
          ResultSet.class);

  /** By a pattern for a method's name and number of parameters: what to make of the plain call. */
  private static final Map<String, String> HOOKS =
      Map.of(
          "Connection.createStatement/.", "wrap(%s)",
          "Connection.prepareStatement/[134]", "wrapPrepared(%s, a0, false)",
          "Connection.prepareStatement/2", "wrapPrepared(%s, a0, true)",
          "Connection.prepareCall/.", "wrapCall(%s, a0)",
          "Statement.(execute/2|execute(Large)?Update/.)", "runAlone(a0, () -> %s)",
          "ResultSet.get[BC]lob/1", "readLargeObject(() -> %s)",
          "ResultSet.getObject/.", "watchForCursor(%s)",
          "ResultSet.(insert|update|delete|refresh)Row/0", "changeRow(() -> { %s; return null; })");

  private GenerateForwarders() {}

  public static void main(String[] arguments) throws IOException {
    Path folder = Files.createDirectories(Path.of(arguments[0], "dev/txcache/internal/wrapper"));
    write(
        folder,
        Connection.class,
        "",
        """
        abstract Connection delegate() throws SQLException;
          abstract Statement wrap(Statement statement);
          abstract PreparedStatement wrapPrepared(PreparedStatement statement, String sql, boolean returnsKeys);
          abstract CallableStatement wrapCall(CallableStatement statement, String sql);""");
    write(
        folder,
        ResultSet.class,
        "",
        """
        abstract ResultSet delegate();
          abstract <T> T readLargeObject(SqlAction<T> read) throws SQLException;
          abstract <T> T watchForCursor(T value) throws SQLException;
          abstract void changeRow(SqlAction<?> change) throws SQLException;""");
    write(
        folder,
        Statement.class,
        "",
        """
        public abstract Statement delegate();
          abstract <T> T runAlone(String sql, SqlAction<T> plain) throws SQLException;""");
    write(
        folder,
        PreparedStatement.class,
        "<S extends PreparedStatement> extends TrackedStatement<S>",
        """
        ForwardingPreparedStatement(LazyConnection connection, S delegate) {
            super(connection, delegate);
          }""");
    write(
        folder,
        CallableStatement.class,
        " extends TrackedPreparedStatement<CallableStatement>",
        """
        ForwardingCallableStatement(LazyConnection connection, CallableStatement delegate, String sql) {
            super(connection, delegate, sql);
          }""");
  }

  private static void write(Path folder, Class<?> type, String heritage, String members)
      throws IOException {
    String methods =
        Arrays.stream(type.getDeclaredMethods())
            .filter(GenerateForwarders::isForwarded)
            .sorted(Comparator.comparing(Method::toString))
            .map(GenerateForwarders::forward)
            .collect(Collectors.joining());
    String source =
        """
        package dev.txcache.internal.wrapper;

        import dev.txcache.internal.session.SqlAction;
        import java.sql.*;

        @org.jspecify.annotations.NullUnmarked
        abstract class Forwarding%1$s%2$s implements %1$s {
          %3$s
        %4$s}
        """
            .formatted(type.getSimpleName(), heritage, members, methods);
    Path file = folder.resolve("Forwarding" + type.getSimpleName() + ".java");
    if (!Files.exists(file) || !Files.readString(file).equals(source)) {
      Files.writeString(file, source);
    }
  }

  private static boolean isForwarded(Method method) {
    // Java 26 gave Connection the quoting methods, which the Java 17 that we compile for lacks.
    boolean isTooNew =
        method.getDeclaringClass() == Connection.class
            && method.getName().matches("enquote.*|isSimpleIdentifier");
    return hookOf(method).isPresent()
        || (Modifier.isPublic(method.getModifiers())
            && !method.getName().matches("execute.*|setClientInfo")
            && !WRAPPED.contains(method.getReturnType())
            && !isTooNew);
  }

  private static Optional<String> hookOf(Method method) {
    String name =
        "%s.%s/%s"
            .formatted(
                method.getDeclaringClass().getSimpleName(),
                method.getName(),
                method.getParameterCount());
    return HOOKS.keySet().stream().filter(name::matches).findAny().map(HOOKS::get);
  }

  private static String forward(Method method) {
    Type[] types = method.getGenericParameterTypes();
    String plain = "delegate()." + method.getName() + "(" + arguments(types.length) + ")";
    String call = hookOf(method).orElse("%s").formatted(plain) + ";";
    String body = method.getReturnType() == void.class ? call : "return " + call;

    TypeVariable<?>[] variables = method.getTypeParameters();
    return """

          @Override%s
          public %s%s %s(%s) throws %s {
            %s
          }
        """
        .formatted(
            method.isAnnotationPresent(Deprecated.class)
                ? " @Deprecated @SuppressWarnings(\"deprecation\")"
                : "",
            variables.length == 0 ? "" : "<" + variables[0] + "> ",
            method.getGenericReturnType().getTypeName(),
            method.getName(),
            IntStream.range(0, types.length)
                .mapToObj(i -> types[i].getTypeName() + " a" + i)
                .collect(Collectors.joining(", ")),
            method.getExceptionTypes()[0].getName(),
            body);
  }

  private static String arguments(int count) {
    return IntStream.range(0, count).mapToObj(i -> "a" + i).collect(Collectors.joining(", "));
  }
}
