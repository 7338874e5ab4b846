package dev.txcache.failover.internal.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Every state that two sites, three instances and some settlers can reach, judged by the real
 * {@link CommitDecision}.
 *
 * <p>Each step can wait for ever, which covers a crashed or paused coordinator. A running instance
 * can abort at any time, which covers a crashed site and a takeover. A decision is a message that
 * stays in the network, and may reach either site at any time, any number of times. Instances are
 * alike, so they are named in the order in which they prepare at the first site.
 */
final class Model {
  /** What can be taken out, to show that the check needs it. */
  enum Rule {
    NUMBERS_RISE,
    BEGIN_EVERYWHERE_FIRST,
    RESTART_ONLY_BEFORE_THE_FIRST_VOTE,
    LOWEST_WINS,
    NOTHING_BEGINS_AFTER_A_COMMIT,
    A_COMMIT_DECIDES,
    ROLL_BACK_ONLY_WHAT_CANNOT_RUN,
    ROLL_BACK_ONLY_WHAT_WAS_SIGHTED_EARLIER,
    WITHDRAW_ONLY_BEFORE_THE_LAST_VOTE,
    SETTLERS_STOP_WHAT_RUNS,
    ONLY_THE_LAST_SITE_NAMES_THE_WINNER
  }

  record Outcome(int states, String violation) {}

  /** Some bits of a state. A set of instances has a bit for each. */
  private record Field(int at, int width) {
    int of(long state) {
      return (int) (state >>> at) & ((1 << width) - 1);
    }

    long set(long state, int value) {
      return (state & ~(((1L << width) - 1) << at)) | ((long) value << at);
    }

    long add(long state, int value) {
      return set(state, of(state) | value);
    }
  }

  private static final int INSTANCES = 3;
  private static final int UNBEGUN = 0;
  private static final int RUNNING = 1;
  private static final int PREPARED = 2;
  private static final int ABORTED = 3;
  private static final int COMMITTED = 4;

  // What a settler remembers of the first site, beside the set of the prepared or committed.
  private static final int SHOWED_RUNNING = 8;
  private static final int SHOWED_COMMITTED = 16;
  private static final int HAS_READ = 32;

  private static final long UNASKED = -1;

  private int bits;
  private final Field[][] branch = {fields(INSTANCES, 3), fields(INSTANCES, 3)};
  private final Field[] number = fields(INSTANCES, 2);
  private final Field[] firstReport = fields(INSTANCES, 3);
  private final Field complete = field(INSTANCES);
  private final Field commitSent = field(INSTANCES);
  private final Field rollbackSent = field(INSTANCES);
  private final Field[] sighted;
  private final Field[] firstView;

  private final Strategy strategy;
  private final Rule removed;
  private final Set<Long> seen = new HashSet<>();
  private final Deque<Long> unvisited = new ArrayDeque<>();
  private long visiting = -1;
  private final long[] sentFor = new long[1 << 21];
  private final Set<Long> triedToSettle = new HashSet<>();

  Model(Strategy strategy, int settlers, Rule removed) {
    this.strategy = strategy;
    this.removed = removed;
    sighted = fields(settlers, INSTANCES);
    firstView = fields(settlers, 6);
    Arrays.fill(sentFor, UNASKED);
    assertThat(bits).isLessThanOrEqualTo(Long.SIZE);
  }

  private Field field(int width) {
    bits += width;
    return new Field(bits - width, width);
  }

  private Field[] fields(int count, int width) {
    return Stream.generate(() -> field(width)).limit(count).toArray(Field[]::new);
  }

  Outcome check() {
    reach(0);
    while (!unvisited.isEmpty()) {
      long state = unvisited.remove();
      visiting = state;
      String violation = violation(state);
      if (violation != null) {
        return new Outcome(seen.size(), violation);
      }
      for (int instance = 0; instance < INSTANCES; instance++) {
        coordinatorSteps(state, instance);
        siteSteps(state, 0, instance);
        siteSteps(state, 1, instance);
      }
      for (int settler = 0; settler < sighted.length; settler++) {
        reach(read(state, settler));
        reach(sighted[settler].set(firstView[settler].set(state, 0), 0));
      }
    }
    return new Outcome(seen.size(), null);
  }

  private void reach(long state) {
    // The product spreads the bits, which Long.hashCode does not.
    if (state != visiting && seen.add(state * 0x9E3779B97F4A7C15L)) {
      unvisited.add(state);
    }
  }

  private String violation(long state) {
    int winners = commitSent.of(state);
    if (Integer.bitCount(winners) > 1) {
      return "two winners";
    }
    if ((winners & (those(state, 0, ABORTED) | those(state, 1, ABORTED))) != 0) {
      return "the winner is rolled back";
    }
    // What a new settler can do depends only on what the sites hold.
    long atSites = state & ((1L << firstReport[0].at) - 1);
    if (!triedToSettle.add(atSites)) {
      return null;
    }
    long end = settledAlone(atSites);
    boolean isSettled =
        (those(end, 0, PREPARED) | those(end, 1, PREPARED)) == 0
            && those(end, 0, COMMITTED) == those(end, 1, COMMITTED);
    return isSettled ? null : "a settler cannot finish";
  }

  /**
   * What a new settler brings about in two passes, if all others are dead and their messages lost.
   */
  private long settledAlone(long from) {
    long state = from;
    for (int pass = 0; pass < 2; pass++) {
      for (int site = 0; site < 2; site++) {
        state =
            read(
                removed == Rule.SETTLERS_STOP_WHAT_RUNS
                    ? state
                    : abortAll(state, site, those(state, site, RUNNING)),
                0);
      }
      for (int site = 0; site < 2; site++) {
        for (int instance = 0; instance < INSTANCES; instance++) {
          state = deliverRollback(deliverCommit(state, site, instance), site, instance);
        }
      }
    }
    return state;
  }

  private void coordinatorSteps(long state, int instance) {
    int first = branch[0][instance].of(state);
    int last = branch[1][instance].of(state);
    boolean hasNumber = number[instance].of(state) > 0;
    boolean isNext = instance == 0 || number[instance - 1].of(state) > 0;
    if (first == RUNNING && isNext && (last != UNBEGUN || removed == Rule.BEGIN_EVERYWHERE_FIRST)) {
      long next =
          number[instance].set(branch[0][instance].set(state, PREPARED), highest(state, 0) + 1);
      reach(firstReport[instance].set(next, those(next, 0, PREPARED)));
    }
    if (hasNumber
        && last == RUNNING
        && (number[instance].of(state) > highest(state, 1) || removed == Rule.NUMBERS_RISE)) {
      long next = complete.add(branch[1][instance].set(state, PREPARED), 1 << instance);
      reach(
          decide(
              firstReport[instance].set(next, 0),
              firstReport[instance].of(next) | SHOWED_RUNNING,
              those(next, 1, PREPARED) | SHOWED_RUNNING,
              0));
    }
    boolean cannotComplete = last == ABORTED && (complete.of(state) & (1 << instance)) == 0;
    if (hasNumber && (cannotComplete || removed == Rule.WITHDRAW_ONLY_BEFORE_THE_LAST_VOTE)) {
      reach(rollbackSent.add(state, 1 << instance));
    }
  }

  private void siteSteps(long state, int site, int instance) {
    Field own = branch[site][instance];
    boolean isDecided =
        those(state, site, COMMITTED) != 0 && removed != Rule.NOTHING_BEGINS_AFTER_A_COMMIT;
    boolean isLocked =
        strategy == Strategy.STOCK
            && (those(state, site, RUNNING) | those(state, site, PREPARED)) != 0;
    if (own.of(state) == UNBEGUN && !isDecided && !isLocked) {
      reach(own.set(state, RUNNING));
    }
    // A site that refuses an instance names its first prepared one, which the caller then commits.
    if (own.of(state) == UNBEGUN
        && strategy == Strategy.SIBLINGS
        && those(state, site, PREPARED) != 0
        && (site == 1 || removed == Rule.ONLY_THE_LAST_SITE_NAMES_THE_WINNER)) {
      reach(
          commitSent.add(
              state, 1 << Integer.parseInt(tokens(state, those(state, site, PREPARED)).get(0))));
    }
    if (own.of(state) == RUNNING) {
      reach(own.set(state, ABORTED));
      // A branch that the work has not used is begun anew if the work sets its isolation level.
      if (number[instance].of(state) == 0 || removed == Rule.RESTART_ONLY_BEFORE_THE_FIRST_VOTE) {
        reach(own.set(state, UNBEGUN));
      }
    }
    reach(deliverCommit(state, site, instance));
    reach(deliverRollback(state, site, instance));
    // A commit ends the losers one by one, and the site may crash before it is through.
    if (own.of(state) == PREPARED
        && (commitSent.of(state) & those(state, site, PREPARED) & ~(1 << instance)) != 0) {
      reach(own.set(state, ABORTED));
    }
  }

  private long deliverCommit(long state, int site, int instance) {
    if ((commitSent.of(state) & those(state, site, PREPARED) & (1 << instance)) == 0) {
      return state;
    }
    return branch[site][instance].set(
        abortAll(state, site, those(state, site, RUNNING) | those(state, site, PREPARED)),
        COMMITTED);
  }

  private long deliverRollback(long state, int site, int instance) {
    return abortAll(
        state, site, rollbackSent.of(state) & those(state, site, PREPARED) & (1 << instance));
  }

  /** Reads the next site, and after the last one decides. */
  private long read(long state, int settler) {
    int first = firstView[settler].of(state);
    if (first == 0) {
      return firstView[settler].set(state, shown(state, 0) | HAS_READ);
    }
    int last = shown(state, 1);
    long next = decide(firstView[settler].set(state, 0), first, last, sighted[settler].of(state));
    return sighted[settler].add(next, (first | last) & 7);
  }

  private int shown(long state, int site) {
    int committed = removed == Rule.A_COMMIT_DECIDES ? 0 : those(state, site, COMMITTED);
    return committed != 0
        ? committed | SHOWED_COMMITTED
        : those(state, site, PREPARED) | (those(state, site, RUNNING) != 0 ? SHOWED_RUNNING : 0);
  }

  private long decide(long state, int first, int last, int earlier) {
    int sightings =
        removed == Rule.ROLL_BACK_ONLY_WHAT_WAS_SIGHTED_EARLIER ? earlier | first | last : earlier;
    // A decision depends on these alone, and few of the states differ in them.
    int question = (first << 9) | (last << 3) | (sightings & 7);
    for (Field each : number) {
      question = (question << 2) | each.of(state);
    }
    if (sentFor[question] == UNASKED) {
      sentFor[question] = sent(state, first, last, sightings);
    }
    return state | sentFor[question];
  }

  /** Returns the messages that the decision sends, as bits of a state. */
  private long sent(long state, int first, int last, int sightings) {
    CommitDecision decision =
        CommitDecision.of(
            List.of(view(state, first), view(state, last)), Set.copyOf(tokens(state, sightings)));
    long sent =
        decision.winner() == null ? 0 : commitSent.add(0, 1 << Integer.parseInt(decision.winner()));
    for (String loser : decision.losers()) {
      sent = rollbackSent.add(sent, 1 << Integer.parseInt(loser));
    }
    return sent;
  }

  private SiteState view(long state, int shown) {
    return (shown & SHOWED_COMMITTED) != 0
        ? new SiteState(tokens(state, shown).get(0), List.of(), false)
        : new SiteState(
            null,
            tokens(state, shown),
            (shown & SHOWED_RUNNING) != 0 && removed != Rule.ROLL_BACK_ONLY_WHAT_CANNOT_RUN);
  }

  private List<String> tokens(long state, int instances) {
    List<String> tokens = new ArrayList<>();
    for (int instance = 0; instance < INSTANCES; instance++) {
      if ((instances & (1 << instance)) != 0) {
        tokens.add(Integer.toString(instance));
      }
    }
    int sign = removed == Rule.LOWEST_WINS ? -1 : 1;
    tokens.sort(Comparator.comparingInt(token -> sign * number[Integer.parseInt(token)].of(state)));
    return tokens;
  }

  private int those(long state, int site, int status) {
    int instances = 0;
    for (int instance = 0; instance < INSTANCES; instance++) {
      instances |= branch[site][instance].of(state) == status ? 1 << instance : 0;
    }
    return instances;
  }

  private int highest(long state, int site) {
    int highest = 0;
    for (int instance = 0; instance < INSTANCES; instance++) {
      highest =
          Math.max(
              highest,
              branch[site][instance].of(state) == PREPARED ? number[instance].of(state) : 0);
    }
    return highest;
  }

  private long abortAll(long from, int site, int instances) {
    long state = from;
    for (int instance = 0; instance < INSTANCES; instance++) {
      state =
          (instances & (1 << instance)) == 0 ? state : branch[site][instance].set(state, ABORTED);
    }
    return state;
  }
}
