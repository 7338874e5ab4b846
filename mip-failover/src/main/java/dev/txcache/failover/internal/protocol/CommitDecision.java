package dev.txcache.failover.internal.protocol;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Which of a request's instances must commit, and which may be rolled back. A decision never stops
 * being true, so any number of coordinators can act on theirs at once, and however late.
 *
 * <p>An instance is <em>complete</em> if it ever prepares at every site. Sites accept instances in
 * rising order of number, so complete ones prepare in the same order everywhere, and the first of
 * them is the winner. Whoever sees one prepared at all sites therefore sees any earlier one too.
 *
 * <p>An instance begins at every site before it prepares at any. So if it has been seen prepared,
 * and afterwards a site has it neither prepared nor possibly running, it will never be complete.
 * Nothing else allows a rollback; a time-out never does.
 *
 * @param winner the token of the instance that must commit at every site, or null if none is known
 * @param losers the tokens of the instances that may be rolled back at any site
 */
public record CommitDecision(@Nullable String winner, Set<String> losers) {
  /**
   * Decides from the state of each site. The states must have been read one by one, in this order.
   *
   * @param preparedEarlier the instances that were seen prepared before the first state was read
   */
  public static CommitDecision of(List<SiteState> states, Set<String> preparedEarlier) {
    for (SiteState state : states) {
      if (state.committed() != null) {
        return new CommitDecision(state.committed(), Set.of());
      }
    }
    for (String token : states.get(0).prepared()) {
      if (isPreparedEverywhere(token, states)) {
        return new CommitDecision(token, Set.of());
      }
    }
    Set<String> seen = new HashSet<>(preparedEarlier);
    Set<String> losers = new HashSet<>();
    for (SiteState state : states) {
      if (!state.hasRunning()) {
        seen.stream().filter(token -> !state.prepared().contains(token)).forEach(losers::add);
      }
      seen.addAll(state.prepared());
    }
    return new CommitDecision(null, Set.copyOf(losers));
  }

  private static boolean isPreparedEverywhere(String token, List<SiteState> states) {
    for (SiteState state : states) {
      if (!state.prepared().contains(token)) {
        return false;
      }
    }
    return true;
  }
}
