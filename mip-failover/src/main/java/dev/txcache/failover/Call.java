package dev.txcache.failover;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.txcache.failover.internal.protocol.Strategy;
import dev.txcache.failover.internal.site.Family;
import dev.txcache.failover.internal.site.States;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@link Coordinator#run}. It runs an instance; if that does not commit, it settles the
 * request, and only then knows whether to return a result, to run another instance, or to throw.
 */
final class Call {
  private static final int MAX_INSTANCES = 4;

  /** Stands for an answer, which may be null. */
  private record Answer(@Nullable Object value) {}

  private final Family family;
  private final String fingerprint;
  private final Type type;
  private final Duration timeout;
  private final Counters counters;

  private Instance.Ending ending = Instance.Ending.ROLLED_BACK;
  private @Nullable Attempt unended;

  Call(Family family, String fingerprint, Type type, Duration timeout, Counters counters) {
    this.family = family;
    this.fingerprint = fingerprint;
    this.type = type;
    this.timeout = timeout;
    this.counters = counters;
  }

  <E extends Exception> @Nullable Object run(Work<?, E> work) throws E, SQLException {
    try {
      for (int number = 1; ; number++) {
        Answer answer = runInstance(work, number < MAX_INSTANCES);
        if (answer != null) {
          return answer.value;
        }
        endInstance();
        counters.reruns.increment();
      }
    } finally {
      // First, so that the actions can borrow from a small pool.
      family.close();
      endInstance();
    }
  }

  /** Returns null if another instance is to be run. */
  private <E extends Exception> @Nullable Answer runInstance(Work<?, E> work, boolean mayRerun)
      throws E, SQLException {
    Attempt attempt;
    try {
      attempt = new Attempt(family);
    } catch (SQLException e) {
      throw unknown(e);
    }
    unended = attempt;
    try {
      String result = Results.write(work.run(attempt), type);
      Answer answer = new Answer(Results.readBack(result, type));
      if (attempt.commit(fingerprint, result)) {
        won(true);
        return answer;
      }
    } catch (Error e) {
      attempt.withdraw();
      ending = attempt.mayBeComplete() ? Instance.Ending.UNKNOWN : ending;
      throw e;
    } catch (Throwable e) {
      // Other languages can throw what is neither an Exception nor an Error.
      attempt.withdraw();
      String state = attempt.stateOf(e);
      if (state.equals(States.CONFLICT)) {
        throw conflict(e);
      }
      Settler settler = new Settler(family, patienceAfter(state), timeout, null);
      Answer answer = settle(attempt, settler, e);
      boolean wasRefused = state.equals(States.DECIDED) || state.equals(States.OVERTAKEN);
      if (answer != null
          || (mayRerun && (wasRefused || (States.isContention(state) && settler.isContested())))) {
        return answer;
      }
      if (wasRefused) {
        throw unknown(
            new SQLException("Other instances were in the way " + MAX_INSTANCES + " times.", e));
      }
      counters.failed.increment();
      throw e;
    }
    return settle(
        attempt, new Settler(family, Settler.Patience.BRIEF, timeout, attempt.winner()), null);
  }

  private Settler.Patience patienceAfter(String state) {
    if (state.equals(States.STOPPED)) {
      return Settler.Patience.ENDLESS;
    }
    return state.equals(States.OVERTAKEN) && family.strategy() == Strategy.STOCK
        ? Settler.Patience.NONE
        : Settler.Patience.BRIEF;
  }

  /** Returns the winner's answer, or null if there is none and nothing stands in the way of one. */
  private @Nullable Answer settle(Attempt attempt, Settler settler, @Nullable Throwable ownError) {
    Settler.Winner winner;
    try {
      winner = settler.settle();
    } catch (SQLException e) {
      ending = attempt.mayBeComplete() ? Instance.Ending.UNKNOWN : ending;
      if (ownError != null) {
        e.addSuppressed(ownError);
      }
      throw unknown(e);
    }
    if (winner == null ? settler.hasOtherSites() : !winner.fingerprint().equals(fingerprint)) {
      throw conflict(null);
    }
    if (winner == null) {
      if (settler.isExpired()) {
        counters.expired.increment();
        throw new RequestExpiredException(family.request());
      }
      return null;
    }
    try {
      won(winner.token().equals(attempt.token()));
      return new Answer(Results.read(winner.result(), type));
    } catch (JsonProcessingException e) {
      throw new UnreadableResultException(family.request(), type, e);
    }
  }

  private void won(boolean byOwnInstance) {
    (byOwnInstance ? counters.committed : counters.replayed).increment();
    ending = byOwnInstance ? Instance.Ending.COMMITTED : Instance.Ending.ROLLED_BACK;
    Caches.mayHaveCommitted();
  }

  private OutcomeUnknownException unknown(SQLException cause) {
    counters.unknown.increment();
    Caches.mayHaveCommitted();
    return new OutcomeUnknownException(family.request(), cause);
  }

  private RequestConflictException conflict(@Nullable Throwable cause) {
    counters.conflicts.increment();
    return new RequestConflictException(family.request(), cause);
  }

  private void endInstance() {
    Attempt attempt = unended;
    unended = null;
    if (attempt != null) {
      attempt.end(ending);
    }
  }
}
