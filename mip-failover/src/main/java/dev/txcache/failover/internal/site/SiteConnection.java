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
 * One caller's connection to a site. It is borrowed at need, and again after it has broken. Outside
 * an instance's work it is in autocommit mode, and no reply is awaited beyond the time-out.
 */
public final class SiteConnection implements AutoCloseable {
  /**
   * A row of {@code mip.instances()}. Stock PostgreSQL shows no result until that has committed.
   */
  public record InstanceRow(
      String state, @Nullable Gid gid, @Nullable String fingerprint, @Nullable String result) {}

  /** A prepared instance, as {@code pg_prepared_xacts} lists it. */
  public record PreparedInstance(Gid gid, Duration age) {}

  /** The most that {@code mip.purge()} forgets at once. */
  public static final int PURGE_BATCH = 10_000;

  private static final String INSTANCES =
      "SELECT state, gid, fingerprint, result FROM mip.instances(?, ?)";
  private static final String MAY_TAKE_OVER =
      "BEGIN ISOLATION LEVEL READ COMMITTED;SELECT mip.may_take_over(?, ?, ? * interval '1 ms');COMMIT";

  private final Site site;
  private final int timeoutMillis;
  private @Nullable Connection connection;
  private @Nullable TransactionGuard guard;
  private boolean autoCommitAsLent;
  private int timeoutMillisAsLent;
  private @Nullable Integer isolationAsLent;

  public SiteConnection(Site site, Duration timeout) {
    this.site = site;
    this.timeoutMillis = Math.toIntExact(timeout.toMillis());
  }

  public Site site() {
    return site;
  }

  Connection forWork() throws SQLException {
    Connection open = borrowed();
    open.setNetworkTimeout(Runnable::run, timeoutMillisAsLent);
    open.setAutoCommit(false);
    return open;
  }

  /** Returns the guard of the work's connection, which stays until that is given back. */
  TransactionGuard guard() throws SQLException {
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

  /** Not every pool sets it back. Asking takes a round trip, so only work that changes it pays. */
  void keepIsolation() throws SQLException {
    if (isolationAsLent == null) {
      isolationAsLent = requireNonNull(connection).getTransactionIsolation();
    }
  }

  /** Returns the connection of the work, whose transaction is now to end. */
  Connection forEnding() throws SQLException {
    Connection open = requireNonNull(connection);
    open.setNetworkTimeout(Runnable::run, timeoutMillis);
    return open;
  }

  private Connection forProtocol() throws SQLException {
    Connection open = borrowed();
    open.setNetworkTimeout(Runnable::run, timeoutMillis);
    rollBack(open);
    open.setAutoCommit(true);
    return open;
  }

  /** A change to autocommit would commit what is open. With nothing open, this sends nothing. */
  private static void rollBack(Connection open) throws SQLException {
    if (!open.getAutoCommit()) {
      open.rollback();
    }
  }

  private Connection borrowed() throws SQLException {
    if (connection != null && connection.isClosed()) {
      drop();
    }
    if (connection == null) {
      connection = site.source().connect();
      autoCommitAsLent = connection.getAutoCommit();
      timeoutMillisAsLent = connection.getNetworkTimeout();
    }
    return connection;
  }

  Site.DatabaseInfo facts() throws SQLException {
    return site.facts(forProtocol());
  }

  /** Throws unless the site is set up for requests, and says what to do if its schema is old. */
  public Optional<String> upgradeAdvice() throws SQLException {
    Site.DatabaseInfo facts = facts();
    if (facts.strategy().isLatest(facts.version())) {
      return Optional.empty();
    }
    site.forgetFacts();
    return Optional.of(
        "Site '%s' has the schema '%s', which is too old for a retry to take over from a hung call. %s"
            .formatted(site.name(), facts.version(), facts.strategy().upgradeStep()));
  }

  /** Tells the site whether an instance is in the way, and returns whether we may stop it. */
  public boolean mayTakeOver(String request, boolean isBlocked, Duration firstBound)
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
      // It may be left in a failed transaction.
      drop();
      throw e;
    }
  }

  /** Returns a request's instances, if asked after it has stopped the running ones. */
  public List<InstanceRow> instances(String request, boolean stopRunning, Strategy strategy)
      throws SQLException {
    boolean needsNewSnapshots = strategy == Strategy.STOCK;
    Connection open = forProtocol();
    try (PreparedStatement query =
        open.prepareStatement(
            needsNewSnapshots
                ? "BEGIN ISOLATION LEVEL READ COMMITTED;" + INSTANCES + ";COMMIT"
                : INSTANCES)) {
      query.setString(1, request);
      query.setBoolean(2, stopRunning);
      if (!query.execute()) {
        query.getMoreResults();
      }
      List<InstanceRow> rows = new ArrayList<>();
      for (ResultSet row = query.getResultSet(); row.next(); ) {
        String gid = row.getString(2);
        rows.add(
            new InstanceRow(
                row.getString(1),
                gid == null ? null : Gid.parse(gid),
                row.getString(3),
                row.getString(4)));
      }
      return rows;
    } catch (SQLException e) {
      // It may be left in a failed transaction.
      drop();
      throw e;
    }
  }

  /** Commits or rolls back. Returns false if the instance was not there to be finished. */
  public boolean finish(Gid gid, boolean commits) throws SQLException {
    try (Statement statement = forProtocol().createStatement()) {
      statement.setEscapeProcessing(false);
      statement.execute((commits ? "COMMIT" : "ROLLBACK") + " PREPARED " + literal(gid.text()));
      return true;
    } catch (SQLException e) {
      if (SqlStates.isTaken(SqlStates.of(e))) {
        return false;
      }
      throw e;
    }
  }

  public List<PreparedInstance> prepared() throws SQLException {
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
  public int purge(OffsetDateTime cut, Collection<String> sites, Collection<String> inDoubt)
      throws SQLException {
    Connection open = forProtocol();
    try (PreparedStatement purge = open.prepareStatement("SELECT mip.purge(?, ?, ?)")) {
      purge.setObject(1, cut);
      purge.setArray(2, open.createArrayOf("text", sites.toArray()));
      purge.setArray(3, open.createArrayOf("text", inDoubt.toArray()));
      ResultSet row = purge.executeQuery();
      row.next();
      return row.getInt(1);
    }
  }

  /** The two-phase commands take no parameters. This form is text under any server setting. */
  static String literal(String text) {
    return "E'" + text.replace("\\", "\\\\").replace("'", "''") + "'";
  }

  /** Gets rid of a connection whose state is not known. */
  void drop() {
    site.forgetFacts();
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
      // It is closed, as it should be.
    }
    connection = null;
    isolationAsLent = null;
  }

  @Override
  public void close() {
    try {
      if (connection != null) {
        rollBack(connection);
        if (isolationAsLent != null) {
          connection.setTransactionIsolation(isolationAsLent);
          isolationAsLent = null;
        }
        connection.setAutoCommit(autoCommitAsLent);
        connection.setNetworkTimeout(Runnable::run, timeoutMillisAsLent);
        removeGuard();
        connection.close();
        connection = null;
      }
    } catch (SQLException e) {
      drop();
    }
  }
}
