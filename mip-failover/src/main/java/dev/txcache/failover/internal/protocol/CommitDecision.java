package dev.txcache.failover.internal.protocol;

import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What follows from a view of each site. Any number of coordinators can act on theirs at once, and
 * however late, because a verdict never stops being true.
 *
 * <p>Call an instance complete if it ever prepares at every site. Sites take instances in rising
 * order of number, so complete ones prepare in the same order everywhere, and the first of them is
 * the winner. Whoever sees one prepared at all sites therefore sees any earlier one too.
 *
 * <p>An instance begins at every site before it prepares at any. So if it has been seen prepared,
 * and afterwards a site has it neither prepared nor possibly running, it will never be complete.
 * Nothing else allows a rollback; a time-out never does.
 *
 * @param winner what must commit at every site
 * @param doomed what may be rolled back at any
 */
public record CommitDecision(@Nullable String winner, Set<String> doomed) {
  /**
   * Judges views that were read one after the other, in this order.
   *
   * @param sighted instances that were seen prepared before the first of them was read
   */
  public static CommitDecision of(List<SiteState> views, Set<String> sighted) {
    for (SiteState view : views) {
      if (view.committed() != null) {
        return new CommitDecision(view.committed(), Set.of());
      }
    }
    for (String token : views.get(0).prepared()) {
      if (views.stream().allMatch(view -> view.prepared().contains(token))) {
        return new CommitDecision(token, Set.of());
      }
    }
    Set<String> seen = new HashSet<>(sighted);
    Set<String> doomed = new HashSet<>();
    for (SiteState view : views) {
      if (!view.running()) {
        seen.stream().filter(token -> !view.prepared().contains(token)).forEach(doomed::add);
      }
      seen.addAll(view.prepared());
    }
    return new CommitDecision(null, Set.copyOf(doomed));
  }
}
