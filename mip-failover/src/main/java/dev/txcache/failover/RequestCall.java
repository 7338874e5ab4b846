package dev.txcache.failover;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import dev.txcache.failover.internal.site.SqlStates;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@link Coordinator#run}. It runs an instance; if that does not commit, it settles the
 * request, and only then knows whether to return a result, to run another instance, or to throw.
 */
final class RequestCall {
  private static final int MAX_INSTANCES = 4;
  private static final long GIVE_WAY_NANOS = SECONDS.toNanos(1);

  /** Stands for an answer, which may be null. */
  private record Answer(@Nullable Object value) {}

  private final RequestConnections family;
  private final Fingerprint fingerprint;
  private final Type type;
  private final Duration timeout;
  private final Duration takeOverAfter;
  private final RequestCounters counters;

  private Instance.Ending ending = Instance.Ending.ROLLED_BACK;
  private @Nullable LocalInstance unended;

  RequestCall(
      RequestConnections family,
      Fingerprint fingerprint,
      Type type,
      Duration timeout,
      Duration takeOverAfter,
      RequestCounters counters) {
    this.family = family;
    this.fingerprint = fingerprint;
    this.type = type;
    this.timeout = timeout;
    this.takeOverAfter = takeOverAfter;
    this.counters = counters;
  }

  <E extends Exception> @Nullable Object run(Work<?, E> work) throws E, SQLException {
    try {
      for (int number = 1; ; number++) {
        Answer answer = runInstance(work, number);
        if (answer != null) {
          return answer.value;
        }
        endInstance();
        counters.reruns.increment();
      }
    } finally {
      endInstance();
    }
  }

  /** Returns null if another instance is to be run. */
  private <E extends Exception> @Nullable Answer runInstance(Work<?, E> work, int number)
      throws E, SQLException {
    LocalInstance attempt;
    try {
      attempt = new LocalInstance(family, number > 1);
    } catch (SQLException e) {
      throw unknown(e);
    }
    unended = attempt;
    try {
      String result = ResultJson.write(work.run(attempt), type);
      Answer answer = new Answer(ResultJson.readBack(result, type));
      if (attempt.commit(fingerprint.text(), result)) {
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
      if (state.equals(SqlStates.CONFLICT) && isInUseByAnother()) {
        throw conflict(e);
      }
      Settler settler = new Settler(family, patienceAfter(state, attempt), timeout, null);
      Answer answer = settle(attempt, settler, e);
      boolean wasRefused = SqlStates.isRefusal(state);
      boolean deservesRerun =
          wasRefused || (SqlStates.isContention(state) && settler.isContested());
      if (answer != null || (deservesRerun && number < MAX_INSTANCES)) {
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
        attempt,
        new Settler(
            family, TakeoverPolicy.untilTakeover(family, takeOverAfter), timeout, attempt.winner()),
        null);
  }

  /** A site compares fingerprints as text, and so also refuses ours beside its older format. */
  private boolean isInUseByAnother() {
    try {
      for (SiteConnection link : family.links()) {
        for (SiteConnection.InstanceRow row :
            link.instances(family.request(), false, family.strategy())) {
          if (row.fingerprint() != null && !fingerprint.matches(row.fingerprint())) {
            return true;
          }
        }
      }
      return false;
    } catch (SQLException e) {
      throw unknown(e);
    }
  }

  /** One that was stopped in mid-commit may have been rolled back on purpose, and stays so. */
  private TakeoverPolicy patienceAfter(String state, LocalInstance attempt) {
    if (!state.equals(SqlStates.STOPPED)) {
      return TakeoverPolicy.untilTakeover(family, takeOverAfter);
    }
    return TakeoverPolicy.givingWayFor(
        attempt.mayHaveVoted() ? Long.MAX_VALUE : Math.min(GIVE_WAY_NANOS, timeout.toNanos() / 2));
  }

  /** Returns the winner's answer, or null if there is none and nothing stands in the way of one. */
  private @Nullable Answer settle(
      LocalInstance attempt, Settler settler, @Nullable Throwable ownError) {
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
    if (winner == null ? settler.hasOtherSites() : !fingerprint.matches(winner.fingerprint())) {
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
      return new Answer(ResultJson.read(winner.result(), type));
    } catch (JsonProcessingException e) {
      throw new UnreadableResultException(family.request(), type, e);
    }
  }

  private void won(boolean byOwnInstance) {
    (byOwnInstance ? counters.committed : counters.replayed).increment();
    ending = byOwnInstance ? Instance.Ending.COMMITTED : Instance.Ending.ROLLED_BACK;
    CacheNotifier.mayHaveCommitted();
  }

  private OutcomeUnknownException unknown(SQLException cause) {
    counters.unknown.increment();
    CacheNotifier.mayHaveCommitted();
    return new OutcomeUnknownException(family.request(), cause);
  }

  private RequestConflictException conflict(@Nullable Throwable cause) {
    counters.conflicts.increment();
    return new RequestConflictException(family.request(), cause);
  }

  /**
   * Gives the connections back first. So the actions can borrow from a small pool, and a statement
   * that the work has kept is closed, and cannot write as part of the next instance.
   */
  private void endInstance() {
    family.close();
    LocalInstance attempt = unended;
    unended = null;
    if (attempt != null) {
      attempt.end(ending);
    }
  }
}
