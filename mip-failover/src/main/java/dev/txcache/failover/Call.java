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
      String result = written(work.run(attempt));
      Answer answer = readBack(result);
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
        throw conflict("other arguments or sites", e);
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
      throw conflict("other arguments or sites", null);
    }
    if (winner == null) {
      if (settler.isExpired()) {
        counters.expired.increment();
        throw new RequestExpiredException(family.request());
      }
      return null;
    }
    try {
      Answer answer = new Answer(Json.read(winner.result(), type));
      won(winner.token().equals(attempt.token()));
      return answer;
    } catch (JsonProcessingException e) {
      throw conflict("a committed result that is no " + type.getTypeName(), e);
    }
  }

  private String written(@Nullable Object value) {
    try {
      String result = Json.write(value, type);
      if (result.length() > Json.MAX_RESULT_BYTES) {
        throw new IllegalArgumentException(
            "A request's result can have "
                + Json.MAX_RESULT_BYTES
                + " bytes as JSON, not "
                + result.length()
                + ". Return a key to the data instead.");
      }
      return result;
    } catch (JsonProcessingException e) {
      throw notStorable(e);
    }
  }

  /**
   * The first caller gets what every retry will, and nothing commits that a retry could not read.
   */
  private Answer readBack(String result) {
    try {
      return new Answer(Json.read(result, type));
    } catch (JsonProcessingException e) {
      throw notStorable(e);
    }
  }

  private IllegalArgumentException notStorable(JsonProcessingException cause) {
    return new IllegalArgumentException(
        "A request's result must go to JSON and back, as a record does, and this "
            + type.getTypeName()
            + " does not: "
            + cause.getOriginalMessage(),
        cause);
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

  private RequestConflictException conflict(String difference, @Nullable Throwable cause) {
    counters.conflicts.increment();
    return new RequestConflictException(family.request(), difference, cause);
  }

  private void endInstance() {
    Attempt attempt = unended;
    unended = null;
    if (attempt != null) {
      attempt.end(ending);
    }
  }
}
