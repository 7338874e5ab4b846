package dev.txcache.failover.internal.site;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.Strategy;
import java.sql.Connection;
import java.sql.PreparedStatement;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;
import org.postgresql.jdbc.PgConnection;

/**
 * One caller's connection to a site, with the protocol's queries. Not thread-safe.
 *
 * <p>The JDBC connection is borrowed on first use, and again after it has broken or been given
 * back. Outside an instance's work it is in autocommit mode, and no reply is awaited beyond the
 * time-out. {@link #close} restores the settings that it was lent with.
 */
public final class SiteConnection implements AutoCloseable {
  /** A row of {@code mip.instances()}. On stock, the result is null until it has committed. */
  public record InstanceRow(
      String state, @Nullable Gid gid, @Nullable String fingerprint, @Nullable String result) {}

  /** A prepared instance, as {@code pg_prepared_xacts} lists it. */
  public record PreparedInstance(Gid gid, Duration age) {}

  /** The most outcomes that one call of {@code mip.purge()} forgets. */
  public static final int PURGE_BATCH = 10_000;

  private static final String INSTANCES =
      "SELECT state, gid, fingerprint, result FROM mip.instances(?, ?)";
  private static final String MAY_TAKE_OVER =
      "BEGIN ISOLATION LEVEL READ COMMITTED;SELECT mip.may_take_over(?, ?, ? * interval '1 ms');COMMIT";

  private static final String WAS_TAKEN_OVER =
      "SELECT mip.was_taken_over(?, ? * interval '1 ms', ? * interval '1 ms')";

  /** Allows for the time that a question takes to reach the site. */
  private static final Duration CLOCK_SLACK = Duration.ofSeconds(1);

  private final Site site;
  private final int timeoutMillis;
  private @Nullable Connection connection;
  private @Nullable TransactionGuard guard;
  private boolean originalAutoCommit;
  private int originalTimeoutMillis;

  public SiteConnection(Site site, Duration timeout) {
    this.site = site;
    this.timeoutMillis = Math.toIntExact(timeout.toMillis());
  }

  public Site site() {
    return site;
  }

  Connection forWork() throws SQLException {
    Connection open = borrow();
    open.setNetworkTimeout(Runnable::run, originalTimeoutMillis);
    open.setAutoCommit(false);
    return open;
  }

  /** Guards the work's connection until that is given back, unless it is guarded already. */
  TransactionGuard installGuard() throws SQLException {
    if (guard == null) {
      Connection open = requireNonNull(connection);
      try {
        guard = TransactionGuard.install(open.unwrap(PgConnection.class));
      } catch (SQLException e) {
        SQLException error = site.notReady("must lend connections that unwrap to pgjdbc's.");
        error.addSuppressed(e);
        throw error;
      }
    }
    return guard;
  }

  private void removeGuard() {
    if (guard != null) {
      guard.remove();
      guard = null;
    }
  }

  /** Returns the work's connection, with the protocol's time-out, for ending its transaction. */
  Connection forCommitOrRollback() throws SQLException {
    Connection open = requireNonNull(connection);
    open.setNetworkTimeout(Runnable::run, timeoutMillis);
    return open;
  }

  private Connection forProtocol() throws SQLException {
    Connection open = borrow();
    try {
      open.setNetworkTimeout(Runnable::run, timeoutMillis);
      rollBack(open);
    } catch (SQLException e) {
      // Its end rolls the transaction back too.
      discard();
      open = borrow();
      open.setNetworkTimeout(Runnable::run, timeoutMillis);
    }
    open.setAutoCommit(true);
    return open;
  }

  /** Returns the SQL that ends a failed instance's transaction, to go ahead of the next command. */
  private String pendingRollback() {
    return guard != null && guard.canPipelineRollback() ? "ROLLBACK;" : "";
  }

  private Connection forProtocolAfter(String rollback) throws SQLException {
    return rollback.isEmpty() ? forProtocol() : forCommitOrRollback();
  }

  /** Turning autocommit on would commit an open transaction. If none is open, nothing is sent. */
  static void rollBack(Connection open) throws SQLException {
    if (!open.getAutoCommit()) {
      open.rollback();
    }
  }

  private Connection borrow() throws SQLException {
    if (connection != null && connection.isClosed()) {
      discard();
    }
    if (connection == null) {
      connection = site.source().connect();
      originalAutoCommit = connection.getAutoCommit();
      originalTimeoutMillis = connection.getNetworkTimeout();
    }
    return connection;
  }

  Site.DatabaseInfo loadInfo() throws SQLException {
    return site.loadInfo(forProtocol());
  }

  /** Returns how to upgrade the schema if it is old. Throws if the site is not set up at all. */
  public Optional<String> checkSchemaVersion() throws SQLException {
    Site.DatabaseInfo info = loadInfo();
    if (Strategy.hasTakeovers(info.version())) {
      return Optional.empty();
    }
    site.forgetInfo();
    return Optional.of(
        "Site '%s' has the schema '%s', which is too old for a retry to take over from a hung call. %s"
            .formatted(site.name(), info.version(), info.strategy().upgradeStep()));
  }

  /**
   * Calls {@code mip.may_take_over()}, and returns whether we may now stop the running instances.
   *
   * @param isBlocked true starts the site's clock if it is not running, and false resets it
   */
  public boolean requestTakeover(String request, boolean isBlocked, Duration firstBound)
      throws SQLException {
    try (PreparedStatement query = forProtocol().prepareStatement(MAY_TAKE_OVER)) {
      query.setString(1, request);
      query.setBoolean(2, isBlocked);
      query.setLong(3, firstBound.toMillis());
      query.execute();
      query.getMoreResults();
      ResultSet row = query.getResultSet();
      row.next();
      return row.getBoolean(1);
    } catch (SQLException e) {
      // The connection may be left in a failed transaction.
      discard();
      throw e;
    }
  }

  /** Returns whether a takeover of the request has been granted in that last while. */
  public boolean wasTakenOver(String request, Duration within, Duration firstBound)
      throws SQLException {
    if (!Strategy.cancels(loadInfo().version())) {
      return false;
    }
    try (PreparedStatement query = forProtocol().prepareStatement(WAS_TAKEN_OVER)) {
      query.setString(1, request);
      query.setLong(2, within.plus(CLOCK_SLACK).toMillis());
      query.setLong(3, firstBound.toMillis());
      ResultSet row = query.executeQuery();
      return row.next() && row.getBoolean(1);
    }
  }

  /** Returns a request's instances at this site, after stopping the running ones if so asked. */
  public List<InstanceRow> listInstances(String request, boolean stopRunning, Strategy strategy)
      throws SQLException {
    boolean needsNewSnapshots = strategy == Strategy.STOCK;
    return list(
        needsNewSnapshots
            ? "BEGIN ISOLATION LEVEL READ COMMITTED;" + INSTANCES + ";COMMIT"
            : INSTANCES,
        request,
        stopRunning);
  }

  /** Commits a prepared sibling and lists its request's instances, in one round trip. */
  public List<InstanceRow> commitAndList(Gid gid) throws SQLException {
    return list("COMMIT PREPARED " + quote(gid.text()) + ";" + INSTANCES, gid.request(), false);
  }

  private List<InstanceRow> list(String sql, String request, boolean stopRunning)
      throws SQLException {
    String rollback = pendingRollback();
    try (PreparedStatement query = forProtocolAfter(rollback).prepareStatement(rollback + sql)) {
      query.setString(1, request);
      query.setBoolean(2, stopRunning);
      boolean hasRows = query.execute();
      while (!hasRows && query.getUpdateCount() != -1) {
        hasRows = query.getMoreResults();
      }
      List<InstanceRow> rows = new ArrayList<>();
      for (ResultSet row = query.getResultSet(); row.next(); ) {
        Gid gid = row.getString(2) == null ? null : Gid.parse(row.getString(2));
        rows.add(new InstanceRow(row.getString(1), gid, row.getString(3), row.getString(4)));
      }
      return rows;
    } catch (SQLException e) {
      discardUnlessFinishedElsewhere(e);
      throw e;
    }
  }

  /** Commits or rolls back a prepared instance. Returns false if it is gone, or being finished. */
  public boolean finishPrepared(Gid gid, boolean commits) throws SQLException {
    String rollback = pendingRollback();
    try (Statement statement = forProtocolAfter(rollback).createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute(
          rollback + (commits ? "COMMIT" : "ROLLBACK") + " PREPARED " + quote(gid.text()));
      return true;
    } catch (SQLException e) {
      if (SqlStates.isFinishedElsewhere(SqlStates.of(e))) {
        return false;
      }
      throw e;
    }
  }

  /** After any other error the connection may be left in a failed transaction. */
  private void discardUnlessFinishedElsewhere(SQLException error) {
    if (!SqlStates.isFinishedElsewhere(SqlStates.of(error))
        || guard == null
        || guard.isInTransaction()) {
      discard();
    }
  }

  public List<PreparedInstance> listPrepared() throws SQLException {
    try (Statement statement = forProtocol().createStatement();
        ResultSet row =
            statement.executeQuery(
                """
                SELECT gid, (1000 * EXTRACT(epoch FROM pg_catalog.now() - prepared))::int8
                FROM pg_catalog.pg_prepared_xacts WHERE database = pg_catalog.current_database() ORDER BY prepared
                """)) {
      List<PreparedInstance> all = new ArrayList<>();
      while (row.next()) {
        Gid gid = Gid.parse(row.getString(1));
        if (gid != null) {
          all.add(new PreparedInstance(gid, Duration.ofMillis(Math.max(0, row.getLong(2)))));
        }
      }
      return all;
    }
  }

  /** Returns the time by the site's clock. */
  public OffsetDateTime now() throws SQLException {
    try (Statement statement = forProtocol().createStatement();
        ResultSet row = statement.executeQuery("SELECT pg_catalog.now()")) {
      row.next();
      return row.getObject(1, OffsetDateTime.class);
    }
  }

  /** Forgets a batch of old outcomes, and returns how many. */
  public int purge(OffsetDateTime cutoff, Collection<String> sites, Collection<String> inDoubt)
      throws SQLException {
    Connection open = forProtocol();
    try (PreparedStatement purge = open.prepareStatement("SELECT mip.purge(?, ?, ?)")) {
      purge.setObject(1, cutoff);
      purge.setArray(2, open.createArrayOf("text", sites.toArray()));
      purge.setArray(3, open.createArrayOf("text", inDoubt.toArray()));
      ResultSet row = purge.executeQuery();
      row.next();
      return row.getInt(1);
    }
  }

  /** Quotes text for the two-phase commands, which take no parameters. Safe under any setting. */
  static String quote(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  /** Aborts a connection whose state is not known. The next use borrows another. */
  void discard() {
    site.forgetInfo();
    try (Connection broken = connection) {
      if (broken != null) {
        try {
          broken.abort(Runnable::run);
        } finally {
          removeGuard();
        }
        // A pool learns from an error that it must not lend the connection again.
        broken.createStatement().close();
      }
    } catch (SQLException e) {
      // This is expected, since the connection has been aborted.
    }
    connection = null;
  }

  @Override
  public void close() {
    try {
      if (connection != null) {
        connection.setNetworkTimeout(Runnable::run, timeoutMillis);
        rollBack(connection);

        connection.setAutoCommit(originalAutoCommit);
        connection.setNetworkTimeout(Runnable::run, originalTimeoutMillis);
        removeGuard();
        connection.close();
        connection = null;
      }
    } catch (SQLException e) {
      discard();
    }
  }
}
