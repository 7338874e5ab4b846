package dev.txcache.internal.session;

import java.lang.StackWalker.StackFrame;
import java.sql.Connection;
import java.sql.Statement;
import java.util.Iterator;
import java.util.List;
import org.postgresql.core.BaseConnection;

/**
 * Tells what a pool around the driver is doing with a connection.
 *
 * <p>A loan that takes only hits runs no SQL, so the pool sees nothing to roll back, and yet its
 * snapshot must end with it. JDBC has {@code beginRequest} and {@code endRequest} for this. Not
 * every pool calls them, nor any around its own set-up of a connection, so the stack is asked too.
 */
public final class OuterPool {
  private static final String HIKARI_REQUESTS = "com.zaxxer.hikari.enableRequestBoundaries";

  private static final List<String> PACKAGES =
      List.of(
          "com.mchange.",
          "com.zaxxer.hikari.",
          "io.agroal.",
          "org.apache.commons.dbcp2.",
          "org.apache.tomcat.dbcp.",
          "org.apache.tomcat.jdbc.");

  /** A pool's frames lie right above ours. */
  private static final int MAX_FRAMES = 20;

  private static final StackWalker STACK =
      StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE);

  enum Caller {
    /** The application, directly or through a pool's connection. */
    BORROWER,
    /** A pool's connection that is being closed. */
    RETURN,
    /** A pool that makes, tests or resets the connection. */
    POOL
  }

  private OuterPool() {}

  /**
   * Makes HikariCP call {@code beginRequest}, without which nothing shows that it has lent a
   * connection. A pool reads the property once, just after it has asked the driver about its URL.
   */
  public static void askForRequestBoundaries() {
    System.getProperties().putIfAbsent(HIKARI_REQUESTS, "true");
  }

  static Caller caller() {
    return STACK.walk(frames -> callerAmong(frames.limit(MAX_FRAMES).iterator()));
  }

  private static Caller callerAmong(Iterator<StackFrame> frames) {
    boolean isThroughWrapper = false;
    boolean isInPoolsCode = false;
    while (frames.hasNext()) {
      StackFrame frame = frames.next();
      Class<?> type = frame.getDeclaringClass();
      if (type.getName().startsWith("dev.txcache.internal.")
          || BaseConnection.class.isAssignableFrom(type)) {
        continue;
      }
      boolean isConnection = Connection.class.isAssignableFrom(type);
      if (isConnection && frame.getMethodName().equals("close")) {
        return Caller.RETURN;
      }
      isThroughWrapper |= isConnection || Statement.class.isAssignableFrom(type);
      isInPoolsCode |= PACKAGES.stream().anyMatch(type.getName()::startsWith);
    }
    return isInPoolsCode && !isThroughWrapper ? Caller.POOL : Caller.BORROWER;
  }
}
