package dev.txcache.harness.sites;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.lang.reflect.InvocationHandler;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Proxy;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicInteger;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.DelegatingDataSource;

/** Holds up a coordinator's thread as it is about to make one of its statements. */
final class Gate {
  private final Semaphore reached = new Semaphore(0);
  private final Semaphore opened = new Semaphore(0);
  private final AtomicInteger toPass = new AtomicInteger(-1);

  void closeAfter(int statements) {
    toPass.set(statements);
  }

  boolean isReachedWithin(Duration time) throws InterruptedException {
    return reached.tryAcquire(time.toNanos(), NANOSECONDS);
  }

  void open() {
    opened.release();
  }

  DataSource before(DataSource source) {
    return new DelegatingDataSource(source) {
      @Override
      public Connection getConnection() throws SQLException {
        return before(source.getConnection());
      }
    };
  }

  private Connection before(Connection connection) {
    InvocationHandler handler =
        (proxy, method, arguments) -> {
          if (method.getName().endsWith("Statement") && toPass.getAndDecrement() == 0) {
            reached.release();
            opened.acquire();
          }
          try {
            return method.invoke(connection, arguments);
          } catch (InvocationTargetException e) {
            throw requireNonNull(e.getCause());
          }
        };
    return (Connection)
        Proxy.newProxyInstance(
            Gate.class.getClassLoader(), new Class<?>[] {Connection.class}, handler);
  }
}
