package dev.txcache.harness.experiments.applications;

import dev.txcache.harness.contenders.Application;
import dev.txcache.harness.contenders.Selection;
import dev.txcache.harness.contenders.Setup;
import dev.txcache.harness.engine.Jit;
import dev.txcache.harness.engine.Pace;
import dev.txcache.harness.engine.Size;
import dev.txcache.harness.report.Figures;
import java.time.Duration;

/**
 * How long the contenders of a comparison run.
 *
 * <p>A machine's speed wanders from second to second, so turns are short and a round adds up many.
 * A full round lasts as long as the caches' time-outs, so that each round pays for them once.
 *
 * @param turns of each contender in a round
 * @param window the load for which the JIT must be quiet
 * @param warmUpLimit the load after which timing begins even if it is not
 */
record Schedule(Pace pace, int turns, int rounds, Duration window, Duration warmUpLimit) {
  private static final Duration TURN = Duration.ofMillis(500);

  /** On a loaded machine, a turn of a moment could end before its first request. */
  private static final int SMOKE_REQUESTS = 12;

  static Schedule of(Setup setup, Selection selection, int contenders) {
    Size size = setup.size();
    Duration turn = selection.turnOr(size == Size.SMOKE ? Duration.ofMillis(200) : TURN);
    Duration round = size.of(Duration.ZERO, Duration.ofSeconds(9), Application.STALENESS);
    boolean countsRequests = size == Size.SMOKE && setup.rate() == 0 && !selection.statesTurn();
    return new Schedule(
        countsRequests ? Pace.requestsEach(SMOKE_REQUESTS) : setup.pace(turn),
        (int)
            Math.max(
                1, Math.round((double) round.toMillis() / (double) turn.toMillis() / contenders)),
        selection.roundsOr(size.of(1, 3, 5)),
        size.seconds(0, 4, 9),
        selection.warmUpOr(size.seconds(0, 40, 240)));
  }

  /** Long turns would only put off the first look at the compiler. */
  Pace warmUpPace() {
    return countsRequests() || pace.length().compareTo(TURN) <= 0
        ? pace
        : Pace.atRate(pace.perSecond(), TURN);
  }

  private boolean countsRequests() {
    return pace.quota() != Long.MAX_VALUE;
  }

  String describe() {
    String warmUp =
        warmUpLimit.isZero()
            ? "They warm up for one turn."
            : Figures.text(
                "They warm up until the JIT compiler runs for under %.0f%% of %s s of load, for at most %s s.",
                Jit.SETTLED_PERCENT, Figures.seconds(window), Figures.seconds(warmUpLimit));
    return Figures.text(
        "%s Then come %d rounds, in which each has %d turns of %s, in changing order.",
        warmUp,
        rounds,
        turns,
        countsRequests()
            ? pace.quota() + " requests a client"
            : Figures.seconds(pace.length()) + " s");
  }
}
