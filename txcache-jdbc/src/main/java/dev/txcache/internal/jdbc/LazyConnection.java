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

  LazyConnection(JdbcSession session) {
    this.session = session;
    this.runner = new StatementRunner(session);
  }

  public Engine engine() {
    return session.engine();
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

  // What needs no database.

  @Override
  public boolean getAutoCommit() throws SQLException {
    session.checkOpen();
    return session.autoCommit();
  }

  @Override
  public void setAutoCommit(boolean autoCommit) throws SQLException {
    session.setAutoCommit(autoCommit);
  }

  @Override
  public boolean isReadOnly() throws SQLException {
    session.checkOpen();
    return session.readOnly();
  }

  @Override
  public void setReadOnly(boolean readOnly) throws SQLException {
    session.setReadOnly(readOnly);
  }

  @Override
  public int getTransactionIsolation() throws SQLException {
    session.checkOpen();
    return session.loan().physical() == null || session.pinned().hasEntered()
        ? session.isolation()
        : super.getTransactionIsolation();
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
      // The one call that HikariCP, DBCP and c3p0 all make on taking a connection back.
      session.mayBeReturned();
    }
  }

  @Override
  public void endRequest() throws SQLException {
    if (session.loan().physical() != null) {
      super.endRequest();
      session.mayBeReturned();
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
    session.checkOpen();
    if (session.loan().physical() == null && !session.autoCommit()) {
      session.endTransaction();
      return;
    }
    session.finish(
        () -> {
          if (commit) {
            session.evictions().beforeCommit();
            super.commit();
          } else {
            super.rollback();
          }
          return null;
        });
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
    session.bind().spoil(StatementRunner.SESSION_STATE);
    Backend backend = session.loan().backend();
    if (backend != null) {
      session.pinned().ranUnfollowed(backend, false);
    }
  }

  // Statements.

  @Override
  public Statement createStatement() throws SQLException {
    return new TrackedStatement<>(this, delegate().createStatement());
  }

  @Override
  public Statement createStatement(int type, int concurrency) throws SQLException {
    return new TrackedStatement<>(this, delegate().createStatement(type, concurrency));
  }

  @Override
  public Statement createStatement(int type, int concurrency, int holdability) throws SQLException {
    return new TrackedStatement<>(this, delegate().createStatement(type, concurrency, holdability));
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
    return new TrackedPreparedStatement<>(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, int[] keys) throws SQLException {
    return new TrackedPreparedStatement<>(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  @Override
  public PreparedStatement prepareStatement(String sql, String[] keys) throws SQLException {
    return new TrackedPreparedStatement<>(this, delegate().prepareStatement(sql, keys), sql, null);
  }

  private PreparedStatement withTwin(PreparedStatement statement, String sql) throws SQLException {
    Twin twin = wantsTwin(sql) ? Twin.prepared(delegate(), sql, session.autoCommit()) : null;
    return new TrackedPreparedStatement<>(this, statement, sql, twin);
  }

  boolean wantsTwin(String sql) {
    return runner.expectsToEnter() && SqlKind.of(sql) == SqlKind.QUERY;
  }

  @Override
  public CallableStatement prepareCall(String sql) throws SQLException {
    return new TrackedCallableStatement(this, delegate().prepareCall(sql), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency) throws SQLException {
    return new TrackedCallableStatement(this, delegate().prepareCall(sql, type, concurrency), sql);
  }

  @Override
  public CallableStatement prepareCall(String sql, int type, int concurrency, int holdability)
      throws SQLException {
    return new TrackedCallableStatement(
        this, delegate().prepareCall(sql, type, concurrency, holdability), sql);
  }

  @Override
  public DatabaseMetaData getMetaData() throws SQLException {
    return TrackedMetaData.of(this, delegate().getMetaData());
  }

  @Override
  public <T> T unwrap(Class<T> type) throws SQLException {
    return type.isInstance(this) ? type.cast(this) : Wrappers.unwrap(this, delegate(), type, this);
  }

  @Override
  public boolean isWrapperFor(Class<?> type) throws SQLException {
    return type.isInstance(this) || delegate().isWrapperFor(type);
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
