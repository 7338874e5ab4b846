package dev.txcache.internal.jdbc;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.postgres.Backend;
import java.sql.CallableStatement;
import java.sql.Connection;
import java.sql.DatabaseMetaData;
import java.sql.PreparedStatement;
import java.sql.SQLClientInfoException;
import java.sql.SQLException;
import java.sql.SQLWarning;
import java.sql.Savepoint;
import java.sql.Statement;
import java.util.Map;
import java.util.Objects;
import java.util.Properties;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The application's connection. It borrows a real one only when it needs the database. */
public final class LazyConnection extends ForwardingConnection {
  private final JdbcSession session;
  private final StatementRunner runner;

  /** What the application holds: this, or a proxy that adds pgjdbc's interfaces. */
  private final Connection outermost;

  LazyConnection(JdbcSession session) {
    this.session = session;
    this.runner = new StatementRunner(session);
    this.outermost = session.isPgjdbc() ? PgjdbcConnection.of(this) : this;
  }

  /**
   * Returns the pool's own connection behind one of ours, borrowing it if need be, or any other
   * connection as it is. It is for handing to the pool, which knows no other.
   */
  public static Connection pooledBehind(Connection connection) throws SQLException {
    LazyConnection ours =
        connection instanceof LazyConnection lazy ? lazy : PgjdbcConnection.behind(connection);
    if (ours == null) {
      return connection;
    }
    Connection held = ours.session.loan().held();
    return held != null ? held : ours.isClosed() ? connection : ours.delegate();
  }

  /** Returns the engine, for a caller who means to use it. */
  public Engine engine() throws SQLException {
    session.useCache();
    return session.engine();
  }

  Connection outermost() {
    return outermost;
  }

  JdbcSession session() {
    return session;
  }

  StatementRunner runner() {
    return runner;
  }

  @Override
  Connection delegate() throws SQLException {
    return session.physical();
  }

  /** Returns what has been borrowed, if anything has. */
  private @Nullable Connection held() throws SQLException {
    session.checkOpen();
    return session.loan().held();
  }

  // What needs no database.

  @Override
  public boolean getAutoCommit() throws SQLException {
    Connection held = held();
    return held == null ? session.autoCommit() : held.getAutoCommit();
  }

  @Override
  public void setAutoCommit(boolean autoCommit) throws SQLException {
    session.setAutoCommit(autoCommit);
  }

  @Override
  public boolean isReadOnly() throws SQLException {
    Connection held = held();
    return held == null ? session.readOnly() : held.isReadOnly();
  }

  @Override
  public void setReadOnly(boolean readOnly) throws SQLException {
    session.setReadOnly(readOnly);
  }

  @Override
  public int getTransactionIsolation() throws SQLException {
    Connection held = held();
    if (held == null && session.knownIsolation().isKnown()) {
      return session.isolation();
    }
    int onServer = (held == null ? delegate() : held).getTransactionIsolation();
    return session.hasOurSnapshot() ? session.isolation() : onServer;
  }

  @Override
  public void setTransactionIsolation(int level) throws SQLException {
    session.setIsolation(level);
  }

  @Override
  public @Nullable SQLWarning getWarnings() throws SQLException {
    session.checkOpen();
    return session.loan().physical() == null ? null : super.getWarnings();
  }

  @Override
  public void clearWarnings() throws SQLException {
    session.checkOpen();
    if (session.loan().physical() != null) {
      super.clearWarnings();
      session.lending().onWarningsCleared();
    }
  }

  @Override
  public void beginRequest() throws SQLException {
    session.lending().onRequestBegin();
    super.beginRequest();
  }

  @Override
  public void endRequest() throws SQLException {
    Connection physical = session.loan().physical();
    if (physical != null && !session.isClosed()) {
      physical.endRequest();
      session.lending().onRequestEnd();
    }
  }

  @Override
  public boolean isValid(int seconds) throws SQLException {
    return !isClosed() && super.isValid(seconds);
  }

  @Override
  public boolean isClosed() throws SQLException {
    return session.isClosed();
  }

  @Override
  public void close() throws SQLException {
    session.close();
  }

  @Override
  public void abort(Executor executor) throws SQLException {
    session.abort(executor);
  }

  // Transactions.

  @Override
  public void commit() throws SQLException {
    finish(true);
    session.evictions().afterCommit();
  }

  @Override
  public void rollback() throws SQLException {
    session.evictions().discard();
    finish(false);
  }

  private void finish(boolean commit) throws SQLException {
    // In autocommit mode this is an error, which is pgjdbc's to word.
    Connection held = session.autoCommit() ? delegate() : held();
    if (held == null) {
      session.endTransaction();
      return;
    }
    session.finish(
        commit,
        () -> {
          if (commit) {
            session.evictions().beforeCommit();
            held.commit();
          } else {
            held.rollback();
          }
          return null;
        });
  }

  @Override
  public Savepoint setSavepoint() throws SQLException {
    return onSavepoint(super.setSavepoint());
  }

  @Override
  public Savepoint setSavepoint(String name) throws SQLException {
    return onSavepoint(super.setSavepoint(name));
  }

  private Savepoint onSavepoint(Savepoint savepoint) {
    session.pinned().refuseOptionalPin();
    session.unpinned().keepTransaction();
    return savepoint;
  }

  /** pgjdbc runs a query for this. */
  @Override
  public @Nullable String getSchema() throws SQLException {
    String schema = super.getSchema();
    Backend backend = session.loan().backend();
    if (backend != null && !backend.isIdle()) {
      session.pinned().ranUnfollowed(backend, true);
    }
    return schema;
  }

  @Override
  public void rollback(Savepoint savepoint) throws SQLException {
    super.rollback(savepoint);
    sessionStateChanged();
  }

  @Override
  public void setSchema(String schema) throws SQLException {
    super.setSchema(schema);
    session.loan().schemaWasSet();
    sessionStateChanged();
  }

  private void sessionStateChanged() {
    if (!session.lending().isInPool()) {
      session.bind().markUncacheable(StatementRunner.SESSION_STATE);
    }
    session.unpinned().keepTransaction();
    Backend backend = session.loan().backend();
    if (backend != null) {
      session.pinned().ranUnfollowed(backend, false);
    }
  }

  // Statements.

  @Override
  public Statement createStatement() throws SQLException {
    return PgjdbcStatements.wrap(this, delegate().createStatement());
  }

  @Override
  public Statement createStatement(int type, int concurrency) throws SQLException {
    return PgjdbcStatements.wrap(this, delegate().createStatement(type, concurrency));
  }

  @Override
  public Statement createStatement(int type, int concurrency, int holdability) throws SQLException {
    return PgjdbcStatements.wrap(this, delegate().createStatement(type, concurrency, holdability));
  }

  @Override
  public PreparedStatement prepareStatement(String sql) throws SQLException {
    return withTwin(delegate().prepareStatement(sql), sql);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int type, int concurrency)
      throws SQLException {
    return withTwin(delegate().prepareStatement(sql, type, concurrency), sql);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return withTwin(delegate().prepareStatement(sql, type, concurrency, holdability), sql);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int keys) throws SQLException {
    return PgjdbcStatements.wrapPrepared(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int[] keys) throws SQLException {
    return PgjdbcStatements.wrapPrepared(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, String[] keys) throws SQLException {
    return PgjdbcStatements.wrapPrepared(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  private PreparedStatement withTwin(PreparedStatement statement, String sql) throws SQLException {
    Twin twin = wantsTwin(sql) ? Twin.prepared(session.loan(), sql, session.autoCommit()) : null;
    return PgjdbcStatements.wrapPrepared(this, statement, sql, twin);
  }

  boolean wantsTwin(String sql) {
    return runner.expectsToEnter() && SqlSummary.of(sql).kind() == SqlSummary.Kind.QUERY;
  }

  @Override
  public CallableStatement prepareCall(String sql) throws SQLException {
    return PgjdbcStatements.wrapCall(this, delegate().prepareCall(sql), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
    return PgjdbcStatements.wrapCall(this, delegate().prepareCall(sql, type, concurrency), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return PgjdbcStatements.wrapCall(
        this, delegate().prepareCall(sql, type, concurrency, holdability), sql);
  }

  @Override
  public DatabaseMetaData getMetaData() throws SQLException {
    return TrackedMetaData.of(this, delegate().getMetaData());
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    if (type.isInstance(outermost)) {
      return type.cast(outermost);
    }
    return type.isInstance(this) ? type.cast(this) : Wrappers.unwrap(this, delegate(), type, this);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this)
        || type.isInstance(outermost)
        || type.isInstance(delegate())
        || delegate().isWrapperFor(type);
  }

  @Override
  public void setClientInfo(String name, String value) throws SQLClientInfoException {
    forClientInfo().setClientInfo(name, value);
  }

  @Override
  public void setClientInfo(Properties properties) throws SQLClientInfoException {
    forClientInfo().setClientInfo(properties);
  }

  private Connection forClientInfo() throws SQLClientInfoException {
    try {
      return delegate();
    } catch (SQLException e) {
      throw new SQLClientInfoException(e.getMessage(), e.getSQLState(), Map.of(), e);
    }
  }

  @Override
  public String toString() {
    return "TxCache connection over " + Objects.toString(session.loan().physical(), "none yet");
  }
}
