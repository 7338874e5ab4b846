package dev.txcache.failover;

import static java.lang.System.Logger.Level.DEBUG;
import static java.lang.System.Logger.Level.ERROR;

import dev.txcache.failover.internal.protocol.CommitDecision;
import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.SiteState;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.internal.site.Branch;
import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import dev.txcache.failover.internal.site.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** An instance that this coordinator runs: its branches, its votes, and its own commit. */
final class LocalInstance implements Instance {
  private final RequestConnections connections;
  private final String token;
  private final List<Branch> branches;
  private final List<Consumer<Ending>> endActions = new ArrayList<>();
  private final long beganAtNanos = System.nanoTime();
  private @Nullable String winner;

  /**
   * On stock, instances that reach the sites in different orders can each be refused at the site
   * that another holds, over and over. So a rerun begins at all its sites at once, in order.
   */
  LocalInstance(RequestConnections connections, boolean isRerun) throws SQLException {
    this.connections = connections;
    this.token = connections.newToken();
    boolean canCollide = connections.strategy() == Strategy.STOCK && connections.all().size() > 1;
    this.branches = Branch.open(connections, token, isRerun && canCollide);
  }

  String token() {
    return token;
  }

  /** Returns the winner's token if the answers to the votes have shown one, or else null. */
  @Nullable String winner() {
    return winner;
  }

  /** Returns the winner that the last site has named in refusing this instance, or else null. */
  @Nullable Gid preparedWinner() {
    return branches.get(branches.size() - 1).preparedWinner();
  }

  Duration age() {
    return Duration.ofNanos(System.nanoTime() - beganAtNanos);
  }

  @Override
  public Connection connection(String site) {
    int index = connections.sites().indexOf(site);
    if (index < 0) {
      throw new IllegalArgumentException(
          "This request has no site '" + site + "', only " + connections.sites() + ".");
    }
    return branches.get(index).workConnection();
  }

  @Override
  public Connection connection() {
    if (branches.size() > 1) {
      throw new IllegalStateException(
          "Name one of this request's sites: " + connections.sites() + ".");
    }
    return branches.get(0).workConnection();
  }

  @Override
  public void onEnd(Consumer<Ending> action) {
    endActions.add(action);
  }

  /** Votes at each site in turn. Returns whether this instance has won and committed everywhere. */
  boolean commit(String fingerprint, String result) throws SQLException {
    branches.forEach(Branch::endWork);
    for (Branch branch : branches) {
      branch.checkNotRefused();
      branch.begin();
    }
    List<SiteState> states = new ArrayList<>();
    int number = 0;
    for (Branch branch : branches) {
      Branch.VoteResult vote = branch.vote(number, fingerprint, result);
      number = vote.number();
      states.add(vote.state());
    }
    winner = CommitDecision.of(states, Set.of()).winner();
    return token.equals(winner) && (connections.commitsInOnePhase() || finishPrepared(true));
  }

  boolean mayHaveVoted() {
    return branches.get(0).mayHaveVoted();
  }

  /** Returns whether it may have voted at every site, in which case it could be the winner. */
  boolean mayHaveVotedEverywhere() {
    return branches.get(branches.size() - 1).mayHaveVoted();
  }

  /**
   * Withdraws its votes, unless it could be the winner, which is left to the settler. A transaction
   * that is still open is rolled back with whatever its connection does next.
   */
  void rollBackIfSafe() {
    branches.forEach(Branch::endWork);

    if (!mayHaveVotedEverywhere()) {
      finishPrepared(false);
    }
  }

  /** Returns whether all sites have finished. One that is down does not hold up the others. */
  private boolean finishPrepared(boolean commits) {
    boolean isDone = true;
    for (int i = 0; i < branches.size(); i++) {
      SiteConnection connection = connections.all().get(i);
      try {
        isDone &=
            !branches.get(i).mayHaveVoted()
                || connection.finishPrepared(connections.gid(token, connection), commits);
      } catch (SQLException e) {
        Log.LOGGER.log(
            DEBUG, "Could not finish an instance at site " + connection.site().name(), e);
        isDone = false;
      }
    }
    return isDone;
  }

  /** Returns the SQLSTATE that failed it, even if the work has wrapped or swallowed a refusal. */
  String sqlStateOf(Throwable error) {
    for (Branch branch : branches) {
      if (branch.refusal() != null) {
        return SqlStates.of(branch.refusal());
      }
    }
    return SqlStates.of(error);
  }

  void runEndActions(Ending ending) {
    String id = connections.requestId();
    for (Consumer<Ending> action : endActions) {
      try {
        action.accept(ending);
      } catch (RuntimeException e) {
        Log.LOGGER.log(
            ERROR, "An action failed after request '" + id + "' had ended as " + ending, e);
      }
    }
  }
}
