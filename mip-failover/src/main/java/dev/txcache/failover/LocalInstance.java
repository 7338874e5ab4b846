package dev.txcache.failover;

import dev.txcache.failover.internal.protocol.CommitDecision;
import dev.txcache.failover.internal.protocol.SiteState;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.internal.site.Branch;
import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import dev.txcache.failover.internal.site.SqlStates;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The coordinator's side of one instance: its branches, its votes, and its own commit. */
final class LocalInstance implements Instance {
  private final RequestConnections family;
  private final String token;
  private final List<Branch> branches;
  private final List<Consumer<Ending>> actions = new ArrayList<>();
  private @Nullable String winner;

  /**
   * On stock, instances that come to the sites in different orders can each be refused at the site
   * that another holds, over and over. So one that has a rival takes all its sites at the start.
   */
  LocalInstance(RequestConnections family, boolean hasRival) throws SQLException {
    this.family = family;
    this.token = family.newToken();
    boolean canCollide = family.strategy() == Strategy.STOCK && family.links().size() > 1;
    this.branches = Branch.open(family, token, hasRival && canCollide);
  }

  String token() {
    return token;
  }

  /** Returns the winner, if the votes have shown one. */
  @Nullable String winner() {
    return winner;
  }

  @Override
  public Connection connection(String site) {
    int index = family.sites().indexOf(site);
    if (index < 0) {
      throw new IllegalArgumentException(
          "This request has no site '" + site + "', only " + family.sites() + ".");
    }
    return branches.get(index).enlisted();
  }

  @Override
  public Connection connection() {
    if (branches.size() > 1) {
      throw new IllegalStateException("Name one of this request's sites: " + family.sites() + ".");
    }
    return branches.get(0).enlisted();
  }

  @Override
  public void onEnd(Consumer<Ending> action) {
    actions.add(action);
  }

  /** Votes at each site in turn. Returns whether this instance has won, and committed at all. */
  boolean commit(String fingerprint, String result) throws SQLException {
    branches.forEach(Branch::endWork);
    for (Branch branch : branches) {
      branch.checkNotRefused();
      branch.begin();
    }
    List<SiteState> views = new ArrayList<>();
    int number = 0;
    for (Branch branch : branches) {
      Branch.VoteResult report = branch.vote(number, fingerprint, result);
      number = report.number();
      views.add(report.view());
    }
    winner = CommitDecision.of(views, Set.of()).winner();
    return token.equals(winner) && (family.commitsInOnePhase() || finish(true));
  }

  boolean mayHaveVoted() {
    return branches.get(0).mayHaveVoted();
  }

  /** Returns whether it has, or may come to have, voted at every site. */
  boolean mayBeComplete() {
    return branches.get(branches.size() - 1).mayHaveVoted();
  }

  /** Gives up as much as is safe. What is left is for the settler. */
  void withdraw() {
    branches.forEach(Branch::endWork);
    branches.forEach(Branch::rollBackIfOpen);
    if (!mayBeComplete()) {
      finish(false);
    }
  }

  /** Tries every site, so that one that is down keeps no locks held at the others. */
  private boolean finish(boolean commits) {
    boolean isDone = true;
    for (int i = 0; i < branches.size(); i++) {
      SiteConnection link = family.links().get(i);
      try {
        isDone &= !branches.get(i).mayHaveVoted() || link.finish(family.gid(token, link), commits);
      } catch (SQLException e) {
        Log.LOGGER.log(
            System.Logger.Level.DEBUG,
            "Could not finish an instance at site " + link.site().name(),
            e);
        isDone = false;
      }
    }
    return isDone;
  }

  /** Returns the SQLSTATE that ended it, even if the work has wrapped or swallowed a refusal. */
  String stateOf(Throwable error) {
    for (Branch branch : branches) {
      if (branch.refusal() != null) {
        return SqlStates.of(branch.refusal());
      }
    }
    return SqlStates.of(error);
  }

  void end(Ending ending) {
    for (Consumer<Ending> action : actions) {
      try {
        action.accept(ending);
      } catch (RuntimeException e) {
        Log.LOGGER.log(
            System.Logger.Level.ERROR,
            "An action failed after request '" + family.request() + "' had ended as " + ending,
            e);
      }
    }
  }
}
