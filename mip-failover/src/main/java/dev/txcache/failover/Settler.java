package dev.txcache.failover;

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
 * Brings a request to its end, by reading every site and acting on the {@link CommitDecision} until
 * there is no more to do. Callers, sweepers and the command all settle in this one way.
 */
final class Settler {
  /** The committed instance, with what it has stored. */
  record Winner(String token, String fingerprint, String result) {}

  private static final long MAX_PAUSE_MILLIS = 50;
  private static final int MAX_ERRORS = 3;

  private final RequestConnections family;
  private final TakeoverPolicy patience;
  private final Duration timeout;
  private final Set<String> sighted = new HashSet<>();
  private final Set<SiteConnection> expiredAt = new HashSet<>();
  private final Set<SiteConnection> toStopAt = new HashSet<>();
  private final Map<String, Winner> stored = new HashMap<>();
  private @Nullable String winner;
  private boolean isContested;
  private boolean hasOtherSites;
  private int errors;

  Settler(
      RequestConnections family,
      TakeoverPolicy patience,
      Duration timeout,
      @Nullable String knownWinner) {
    this.family = family;
    this.patience = patience;
    this.timeout = timeout;
    this.winner = knownWinner;
  }

  /** Returns whether it has met an instance that was prepared or running. */
  boolean isContested() {
    return isContested;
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
   * @throws SQLException if neither can be brought about in time
   */
  @Nullable Winner settle() throws SQLException {
    long start = System.nanoTime();
    for (int pass = 0; ; pass++) {
      long waited = System.nanoTime() - start;
      boolean isStopping = !toStopAt.isEmpty();
      List<SiteState> views = new ArrayList<>();
      for (SiteConnection link : family.links()) {
        views.add(read(link));
      }
      CommitDecision verdict = CommitDecision.of(views, sighted);
      views.forEach(view -> sighted.addAll(view.prepared()));

      boolean wasKnown = winner != null;
      winner = wasKnown ? winner : verdict.winner();
      if (winner != null) {
        if (commit(winner, views, wasKnown)) {
          return stored.get(winner);
        }
      } else if (rollBack(verdict.doomed(), views)) {
        if (isExpired() || hasOtherSites || patience.onNothingLeft()) {
          return null;
        }
      } else if (views.stream().anyMatch(view -> view.running() && view.isKnown())) {
        stopIfDue();
        if (!isStopping && !toStopAt.isEmpty()) {
          // The site has doubled the bound for this takeover, so we may not give up before it.
          continue;
        }
      }
      if (waited > timeout.toNanos()) {
        throw new SQLTimeoutException(
            "No instance has committed within "
                + timeout.toMillis()
                + " ms, and one still may."
                + patience.advice());
      }
      pause(pass);
    }
  }

  private void stopIfDue() throws SQLException {
    try {
      if (patience.onRunning()) {
        toStopAt.addAll(family.links());
      }
    } catch (SQLException e) {
      tolerate(e);
    }
  }

  /** Instances with other sites cannot prepare beside ours, and count as absent. */
  private SiteState read(SiteConnection link) throws SQLException {
    String committed = null;
    List<String> prepared = new ArrayList<>();
    boolean running = false;
    try {
      boolean stops = winner == null && toStopAt.contains(link);
      for (SiteConnection.InstanceRow row :
          link.instances(family.request(), stops, family.strategy())) {
        Gid gid = row.gid();
        if (row.state().equals("expired")) {
          expiredAt.add(link);
        } else if (gid == null) {
          running = true;
        } else if (!gid.sites().equals(family.sites())) {
          hasOtherSites = true;
        } else {
          if (row.state().equals("committed")) {
            committed = gid.token();
          } else {
            family.checkOwn(gid, link);
            prepared.add(gid.token());
          }
          if (row.fingerprint() != null && row.result() != null) {
            stored.put(gid.token(), new Winner(gid.token(), row.fingerprint(), row.result()));
          }
        }
      }
    } catch (SQLException e) {
      tolerate(e);
      return SiteState.UNKNOWN;
    }
    toStopAt.remove(link);
    isContested |= running || !prepared.isEmpty();
    return new SiteState(committed, prepared, running);
  }

  /** Returns whether the winner has now committed at every site, and its result is known. */
  private boolean commit(String token, List<SiteState> views, boolean wasKnown)
      throws SQLException {
    boolean isDone = true;
    for (int i = 0; i < views.size(); i++) {
      SiteState view = views.get(i);
      SiteConnection link = family.links().get(i);
      if (!view.isKnown()) {
        isDone = false;
      } else if (view.committed() == null && view.prepared().contains(token)) {
        isDone &= finish(link, token, true);
      } else if (!token.equals(view.committed())) {
        // Only a view that was read after the decision can tell that the winner is gone.
        if (wasKnown && (view.committed() != null || !expiredAt.contains(link))) {
          throw new SQLException(
              "Site '"
                  + link.site().name()
                  + "' has lost the winning instance, by a ROLLBACK PREPARED by hand or by a fail-over to a lagging standby. The sites' data must be compared and mended.",
              "XX000");
        }
        isDone &= wasKnown;
      }
    }
    if (isDone && !stored.containsKey(token)) {
      read(family.links().get(0));
    }
    return isDone && stored.containsKey(token);
  }

  /** Returns whether nothing that matters is left. */
  private boolean rollBack(Set<String> doomed, List<SiteState> views) throws SQLException {
    boolean isClear = true;
    for (int i = 0; i < views.size(); i++) {
      SiteState view = views.get(i);
      isClear &= !view.running() || (!patience.awaitsRunning() && errors == 0);
      for (String token : view.prepared()) {
        isClear &= doomed.contains(token) && finish(family.links().get(i), token, false);
      }
    }
    return isClear;
  }

  private boolean finish(SiteConnection link, String token, boolean commits) throws SQLException {
    try {
      return link.finish(family.gid(token, link), commits);
    } catch (SQLException e) {
      tolerate(e);
      return false;
    }
  }

  /**
   * A pool may hold a few dead connections. One that has made us wait for none will do so again.
   */
  private void tolerate(SQLException error) throws SQLException {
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
