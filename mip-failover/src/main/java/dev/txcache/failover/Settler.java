package dev.txcache.failover;

import static java.lang.System.Logger.Level.DEBUG;

import dev.txcache.failover.internal.protocol.CommitDecision;
import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.SiteState;
import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import java.sql.SQLException;
import java.sql.SQLTimeoutException;
import java.sql.SQLTransientConnectionException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Brings a request to its end. Each pass reads every site and acts on the {@link CommitDecision},
 * until the winner has committed everywhere or no instance is left. Calls, sweepers and the command
 * line all settle this way, and may do so at once. An object is for one use, by one thread.
 */
final class Settler {
  /** The instance that commits, with the fingerprint and result that it has stored. */
  record Winner(String token, String fingerprint, String result) {}

  /** The settler has given up while an instance was running. */
  static final class StillRunning extends SQLTimeoutException {
    StillRunning(String message) {
      super(message);
    }
  }

  private static final long MAX_PAUSE_MILLIS = 50;
  private static final int MAX_ERRORS = 3;

  private final RequestConnections connections;
  private final TakeoverPolicy policy;
  private final Duration timeout;
  private final Set<String> seenPrepared = new HashSet<>();
  private final Set<SiteConnection> expiredAt = new HashSet<>();
  private final Set<SiteConnection> stopPendingAt = new HashSet<>();
  private final Map<String, Winner> outcomeByToken = new HashMap<>();
  private @Nullable String winner;
  private @Nullable Gid winnerAtLastSite;
  private boolean hasSeenInstance;
  private boolean hasOtherSites;
  private int errors;

  Settler(
      RequestConnections connections,
      TakeoverPolicy policy,
      Duration timeout,
      @Nullable String knownWinner) {
    this.connections = connections;
    this.policy = policy;
    this.timeout = timeout;
    this.winner = knownWinner;
  }

  /** Takes the instance that the last site has named as the first to prepare there, if any. */
  void startWith(@Nullable Gid winnerAtLastSite) {
    this.winnerAtLastSite = winnerAtLastSite;
  }

  /** Returns whether any pass has found an instance prepared or running. */
  boolean hasSeenInstance() {
    return hasSeenInstance;
  }

  boolean isExpired() {
    return !expiredAt.isEmpty();
  }

  /** Returns whether the id has been used over another set of sites. */
  boolean hasOtherSites() {
    return hasOtherSites;
  }

  /**
   * Returns the winner once it has committed at every site, or null once no instance is left.
   *
   * @throws SQLException if neither happens within the time-out, or the sites keep failing
   */
  @Nullable Winner settle() throws SQLException {
    if (winnerAtLastSite != null && commitUnread(winnerAtLastSite)) {
      return outcomeByToken.get(winnerAtLastSite.token());
    }
    long start = System.nanoTime();
    for (int pass = 0; ; pass++) {
      long waited = System.nanoTime() - start;
      boolean isStopping = !stopPendingAt.isEmpty();
      List<SiteState> states = new ArrayList<>();
      for (SiteConnection connection : connections.all()) {
        states.add(read(connection));
      }
      CommitDecision decision = CommitDecision.of(states, seenPrepared);
      states.forEach(state -> seenPrepared.addAll(state.prepared()));

      boolean wasDecided = winner != null;
      boolean isRunning = false;
      winner = wasDecided ? winner : decision.winner();
      if (winner != null) {
        if (commit(winner, states, wasDecided)) {
          return outcomeByToken.get(winner);
        }
      } else if (rollBack(decision.losers(), states)) {
        if (isExpired() || hasOtherSites || policy.onNoInstanceLeft()) {
          return null;
        }
      } else if (states.stream().anyMatch(state -> state.hasRunning() && state.isKnown())) {
        isRunning = true;
        scheduleStopIfDue();
        if (!isStopping && !stopPendingAt.isEmpty()) {
          // The site has granted a takeover and doubled its bound, so use it before timing out.
          continue;
        }
        if (!isStopping && policy.givesUpAtOnce()) {
          throw new StillRunning("Another call is running it." + policy.timeoutAdvice());
        }
      }
      if (waited > timeout.toNanos()) {
        String message =
            "No instance has committed within %s ms, and one still may.%s"
                .formatted(timeout.toMillis(), policy.timeoutAdvice());
        throw isRunning ? new StillRunning(message) : new SQLTimeoutException(message);
      }
      pause(pass);
    }
  }

  /**
   * Commits the winner in one round trip to each site, and returns whether all went well. The last
   * site goes first: once its commit is durable, on its standbys too, so is the winner's vote
   * there.
   */
  private boolean commitUnread(Gid atLastSite) {
    List<SiteConnection> all = connections.all();
    String token = atLastSite.token();
    try {
      connections.checkSameDatabases(atLastSite, all.get(all.size() - 1));
      for (int i = all.size() - 1; i > 0; i--) {
        if (!all.get(i).finishPrepared(connections.gid(token, all.get(i)), true)) {
          return false;
        }
      }
      all.get(0).commitAndList(connections.gid(token, all.get(0))).forEach(this::keepOutcome);
    } catch (SQLException e) {
      Log.LOGGER.log(DEBUG, "Could not commit a winner without reading its sites", e);
    }
    return outcomeByToken.containsKey(token);
  }

  private void keepOutcome(SiteConnection.InstanceRow row) {
    Gid gid = row.gid();
    if (gid != null && row.fingerprint() != null && row.result() != null) {
      outcomeByToken.put(gid.token(), new Winner(gid.token(), row.fingerprint(), row.result()));
    }
  }

  private void scheduleStopIfDue() throws SQLException {
    try {
      if (policy.onRunningInstance()) {
        stopPendingAt.addAll(connections.all());
      }
    } catch (SQLException e) {
      onError(e);
    }
  }

  /** Reads one site. Instances over other sites cannot prepare beside ours, and count as absent. */
  private SiteState read(SiteConnection connection) throws SQLException {
    String committed = null;
    List<String> prepared = new ArrayList<>();
    boolean hasRunning = false;
    try {
      boolean stops = winner == null && stopPendingAt.contains(connection);
      for (SiteConnection.InstanceRow row :
          connection.listInstances(connections.requestId(), stops, connections.strategy())) {
        Gid gid = row.gid();
        if (row.state().equals("expired")) {
          expiredAt.add(connection);
        } else if (gid == null) {
          hasRunning = true;
        } else if (!gid.sites().equals(connections.sites())) {
          hasOtherSites = true;
        } else {
          if (row.state().equals("committed")) {
            committed = gid.token();
          } else {
            connections.checkSameDatabases(gid, connection);
            prepared.add(gid.token());
          }
          keepOutcome(row);
        }
      }
    } catch (SQLException e) {
      onError(e);
      return SiteState.UNKNOWN;
    }
    stopPendingAt.remove(connection);
    hasSeenInstance |= hasRunning || !prepared.isEmpty();
    return new SiteState(committed, prepared, hasRunning);
  }

  /** Commits the winner. Returns true once it is committed everywhere and its result is known. */
  private boolean commit(String token, List<SiteState> states, boolean wasDecided)
      throws SQLException {
    boolean isDone = true;
    for (int i = 0; i < states.size(); i++) {
      SiteState state = states.get(i);
      SiteConnection connection = connections.all().get(i);
      if (!state.isKnown()) {
        isDone = false;
      } else if (state.committed() == null && state.prepared().contains(token)) {
        isDone &= finish(connection, token, true);
      } else if (!token.equals(state.committed())) {
        // Only a state that was read after the decision can show that the winner is gone.
        if (wasDecided && (state.committed() != null || !expiredAt.contains(connection))) {
          throw new SQLException(
              "Site '%s' has lost the winning instance, by a ROLLBACK PREPARED by hand or by a fail-over to a lagging standby. The sites' data must be compared and mended."
                  .formatted(connection.site().name()),
              "XX000");
        }
        isDone &= wasDecided;
      }
    }
    if (isDone && !outcomeByToken.containsKey(token)) {
      read(connections.all().get(0));
    }
    return isDone && outcomeByToken.containsKey(token);
  }

  /** Rolls the losers back. Returns whether no instance is left that must be waited for. */
  private boolean rollBack(Set<String> losers, List<SiteState> states) throws SQLException {
    boolean isClear = true;
    for (int i = 0; i < states.size(); i++) {
      SiteState state = states.get(i);
      isClear &= !state.hasRunning() || (!policy.waitsForRunning() && errors == 0);
      for (String token : state.prepared()) {
        isClear &= losers.contains(token) && finish(connections.all().get(i), token, false);
      }
    }
    return isClear;
  }

  private boolean finish(SiteConnection connection, String token, boolean commits)
      throws SQLException {
    try {
      return connection.finishPrepared(connections.gid(token, connection), commits);
    } catch (SQLException e) {
      onError(e);
      return false;
    }
  }

  /**
   * Ignores the first few errors, since a pool may hold dead connections. A pool's time-out is
   * rethrown at once, since the next try would wait as long.
   */
  private void onError(SQLException error) throws SQLException {
    if (++errors > MAX_ERRORS || error instanceof SQLTransientConnectionException) {
      throw error;
    }
  }

  private static void pause(int pass) throws SQLException {
    try {
      Thread.sleep(Math.min(MAX_PAUSE_MILLIS, (long) pass * pass));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      throw new SQLException("The thread was interrupted.", e);
    }
  }
}
