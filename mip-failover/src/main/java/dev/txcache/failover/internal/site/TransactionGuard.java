package dev.txcache.failover.internal.site;

import java.lang.reflect.Field;
import java.lang.reflect.InvocationHandler;
import java.lang.reflect.Method;
import java.sql.SQLException;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.postgresql.core.Query;
import org.postgresql.core.QueryExecutor;
import org.postgresql.core.TransactionState;
import org.postgresql.jdbc.PgConnection;
import org.postgresql.jdbc.PreferQueryMode;

/**
 * Keeps an instance's work from sending anything that would end its transaction, or run outside it.
 *
 * <p>The server cannot do that: after a ROLLBACK it knows of no instance, and commits what follows.
 * Nor can JDBC wrappers, which {@code unwrap} bypasses. So while a {@link SiteConnection} holds a
 * connection, this replaces pgjdbc's {@link QueryExecutor}, through which every statement, batch,
 * COPY and {@code commit()} passes. pgjdbc has no setter for that, hence the reflection.
 *
 * <p>While the work runs, any thread may send. At other times only the coordinator's thread may.
 */
final class TransactionGuard implements InvocationHandler {
  private static final Field EXECUTOR = field("queryExecutor");

  /** A copy manager keeps the executor that it was made with, so the work must get a new one. */
  private static final Field COPY_MANAGER = field("copyManager");

  private final PgConnection connection;
  private final QueryExecutor executor;
  private final Thread coordinatorThread = Thread.currentThread();

  /** Held while a statement is checked and run, so that the work cannot end in between. */
  private final Lock sendLock = new ReentrantLock();

  private @Nullable Supplier<SQLException> workRefusal;
  private volatile boolean isRemoved;

  private TransactionGuard(PgConnection connection) {
    this.connection = connection;
    this.executor = connection.getQueryExecutor();
  }

  static TransactionGuard install(PgConnection connection) {
    TransactionGuard guard = new TransactionGuard(connection);
    guard.setExecutor(Proxies.of(QueryExecutor.class, guard));
    return guard;
  }

  boolean isInTransaction() {
    return !executor.isClosed() && executor.getTransactionState() != TransactionState.IDLE;
  }

  /** In the simple protocol, two commands in one message would make a transaction block. */
  boolean canPipelineRollback() {
    return isInTransaction()
        && executor.getPreferQueryMode().compareTo(PreferQueryMode.EXTENDED) >= 0;
  }

  void remove() {
    setExecutor(executor);
    isRemoved = true;
  }

  /** Sets the supplier of the error for a refused statement, or null once the work has ended. */
  void setWorkRefusal(@Nullable Supplier<SQLException> refusal) {
    sendLock.lock();
    try {
      workRefusal = refusal;
    } finally {
      sendLock.unlock();
    }
  }

  @Override
  public @Nullable Object invoke(Object proxy, Method method, Object[] arguments) throws Throwable {
    if (isRemoved
        || !(method.getName().equals("execute") || method.getName().equals("startCopy"))) {
      return Proxies.forward(executor, method, arguments);
    }
    sendLock.lock();
    try {
      if (workRefusal == null) {
        if (!Thread.currentThread().equals(coordinatorThread)) {
          throw Branch.closedError();
        }
      } else if (connection.getAutoCommit() || endsTransaction(arguments[0])) {
        throw abort(workRefusal.get());
      }
      return Proxies.forward(executor, method, arguments);
    } finally {
      sendLock.unlock();
    }
  }

  /**
   * Ends the session, and adds an error of class 08 so that the pool does not lend it again. If the
   * work has closed the pool's connection, the refused command may be the pool's own rollback.
   */
  private SQLException abort(SQLException refusal) {
    executor.abort();
    refusal.setNextException(Branch.closedError());
    return refusal;
  }

  /** Accepts SQL text, a {@link Query}, or an array of queries. */
  private boolean endsTransaction(Object sent) {
    if (sent instanceof Query[] batch) {
      for (int i = 0; i < batch.length; i++) {
        if ((i == 0 || !batch[i].equals(batch[i - 1])) && endsTransaction(batch[i])) {
          return true;
        }
      }
      return false;
    }
    if (sent instanceof Query query) {
      Query[] parts = query.getSubqueries();
      return endsTransaction(parts == null ? query.getNativeSql() : parts);
    }
    return TransactionCommands.endsTransaction(
        (String) sent, executor.getStandardConformingStrings());
  }

  private void setExecutor(QueryExecutor value) {
    try {
      EXECUTOR.set(connection, value);
      COPY_MANAGER.set(connection, null);
    } catch (IllegalAccessException e) {
      throw new IllegalStateException(
          "mip-failover must set a final field of pgjdbc. Start Java with --enable-final-field-mutation=ALL-UNNAMED.",
          e);
    }
  }

  private static Field field(String name) {
    try {
      Field field = PgConnection.class.getDeclaredField(name);
      field.setAccessible(true);
      return field;
    } catch (NoSuchFieldException e) {
      throw new IllegalStateException(
          "mip-failover cannot guard a transaction on this version of pgjdbc. Use 42.7.", e);
    }
  }
}
