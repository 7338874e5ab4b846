package dev.txcache.failover.internal.protocol;

import java.util.HashMap;
import java.util.Map;

/**
 * The rule of {@code mip.may_take_over()}, against every pattern of retries. {@link Model} lets an
 * instance be stopped at any time, and shows that this is safe; this shows that it comes to an end.
 *
 * <p>Time goes in ticks, of which the first bound has one. In each, a retry may look at the
 * request, and at least every second tick one does. A running instance may hang, a given number of
 * times.
 */
final class TakeoverModel {
  static final int NEVER = Integer.MAX_VALUE / 2;

  /** What can be taken out, to show that the check needs it. */
  enum Rule {
    THE_BOUND_DOUBLES,
    /** Without it the clock is a retry's own, and that gives up after one look. */
    THE_SITE_KEEPS_THE_CLOCK
  }

  private static final int HUNG = -1;
  private static final int UNSET = -1;

  private record State(int worked, int hangsLeft, int bound, int waited, boolean wasLookedAt) {}

  private final int work;
  private final Rule removed;
  private final Map<State, Integer> longest = new HashMap<>();

  TakeoverModel(int work, Rule removed) {
    this.work = work;
    this.removed = removed;
  }

  /** Returns the most ticks that can pass before the commit, or at least {@link #NEVER}. */
  int longestWait(int hangs) {
    return longestFrom(new State(0, hangs, 1, UNSET, true));
  }

  private int longestFrom(State state) {
    if (state.worked == work) {
      return 0;
    }
    // To come back to a state before its answer is known is to go round for ever.
    Integer known = longest.putIfAbsent(state, NEVER);
    if (known != null) {
      return known;
    }
    int ticks = longestFrom(tick(state, false, true));
    if (state.wasLookedAt) {
      ticks = Math.max(ticks, longestFrom(tick(state, false, false)));
    }
    if (state.hangsLeft > 0 && state.worked != HUNG) {
      ticks = Math.max(ticks, longestFrom(tick(state, true, true)));
    }
    longest.put(state, ticks + 1);
    return ticks + 1;
  }

  private State tick(State state, boolean hangs, boolean isLookedAt) {
    int hangsLeft = state.hangsLeft - (hangs ? 1 : 0);
    if (isLookedAt && state.waited >= state.bound) {
      int bound = removed == Rule.THE_BOUND_DOUBLES ? state.bound : 2 * state.bound;
      return new State(0, hangsLeft, bound, UNSET, true);
    }
    boolean isTimed =
        (isLookedAt || state.waited != UNSET) && removed != Rule.THE_SITE_KEEPS_THE_CLOCK;
    return new State(
        hangs || state.worked == HUNG ? HUNG : state.worked + 1,
        hangsLeft,
        state.bound,
        isTimed ? Math.max(0, state.waited) + 1 : UNSET,
        isLookedAt);
  }
}
