package dev.txcache.failover;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.fasterxml.jackson.core.JsonProcessingException;
import dev.txcache.failover.internal.json.ResultJson;
import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.SiteConnection;
import dev.txcache.failover.internal.site.SqlStates;
import java.lang.reflect.Type;
import java.sql.SQLException;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * One call of {@link Coordinator#run}, on the caller's thread. It runs an instance. If that does
 * not commit, another may have, so it settles the request. Only then does it know whether to return
 * the winner's result, to run another instance, or to throw.
 */
final class RequestCall {
  private static final int MAX_INSTANCES = 4;
  private static final long IDLE_BEFORE_RERUN_NANOS = SECONDS.toNanos(1);

  /** Wraps the request's result, which may itself be null. */
  private record Result(@Nullable Object value) {}

  /** Another owner has committed the id, and the request has one of its own to go on with. */
  static final class IdIsTaken extends RuntimeException {
    IdIsTaken() {
      super(null, null, false, false);
    }
  }

  private final RequestConnections connections;
  private final Request request;
  private final Fingerprint fingerprint;
  private final Type resultType;
  private final Duration timeout;
  private final Duration takeOverAfter;
  private final RequestCounters counters;

  private Instance.Ending ending = Instance.Ending.ROLLED_BACK;
  private @Nullable LocalInstance current;

  RequestCall(
      RequestConnections connections,
      Request request,
      Type resultType,
      Duration timeout,
      Duration takeOverAfter,
      RequestCounters counters) {
    this.connections = connections;
    this.request = request;
    this.fingerprint = request.fingerprint(connections.sites());
    this.resultType = resultType;
    this.timeout = timeout;
    this.takeOverAfter = takeOverAfter;
    this.counters = counters;
  }

  <E extends Exception> @Nullable Object run(Work<?, E> work) throws E, SQLException {
    try {
      for (int number = 1; ; number++) {
        Result result = runInstance(work, number);
        if (result != null) {
          return result.value;
        }
        endInstance();
        if (!request.hasUnchangedArguments()) {
          throw onUnknownOutcome(
              new SQLException(
                  "The method has changed its arguments, so this call cannot run it again."));
        }
        counters.reruns.increment();
      }
    } finally {
      endInstance();
    }
  }

  /** Returns null if another instance is to be run. */
  private <E extends Exception> @Nullable Result runInstance(Work<?, E> work, int number)
      throws E, SQLException {
    LocalInstance instance;
    try {
      instance = new LocalInstance(connections, number > 1);
    } catch (SQLException e) {
      throw onUnknownOutcome(e);
    }
    current = instance;
    try {
      String json = ResultJson.write(work.run(instance), resultType);
      Result result = new Result(ResultJson.readBack(json, resultType));
      if (instance.commit(fingerprint.text(), json)) {
        onCommitted(true);
        return result;
      }
    } catch (Error e) {
      instance.rollBackIfSafe();
      ending = instance.mayHaveVotedEverywhere() ? Instance.Ending.UNKNOWN : ending;
      throw e;
    } catch (Throwable e) {
      // Other languages can throw what is neither an Exception nor an Error.
      instance.rollBackIfSafe();
      String sqlState = sqlStateOf(e, instance);
      if (sqlState.equals(SqlStates.CONFLICT) && confirmConflict()) {
        throw onConflict(e);
      }
      Settler settler = new Settler(connections, policyAfter(sqlState, instance), timeout, null);
      settler.startWith(instance.preparedWinner());
      Result result = settle(instance, settler, e);
      boolean wasRefused = SqlStates.isRefusal(sqlState);
      boolean deservesRerun =
          wasRefused || (SqlStates.isContention(sqlState) && settler.hasSeenInstance());
      if (result != null || (deservesRerun && number < MAX_INSTANCES)) {
        return result;
      }
      if (wasRefused) {
        throw onUnknownOutcome(
            new SQLException("Other instances were in the way " + MAX_INSTANCES + " times.", e));
      }
      counters.failed.increment();
      throw e;
    }
    return settle(
        instance, new Settler(connections, ordinaryPolicy(), timeout, instance.winner()), null);
  }

  /** On stock, a takeover's cancel has the SQLSTATE of any other. */
  private String sqlStateOf(Throwable error, LocalInstance instance) {
    String sqlState = instance.sqlStateOf(error);
    try {
      return sqlState.equals(SqlStates.CANCELED)
              && connections.all().get(0).wasTakenOver(request.id(), instance.age(), takeOverAfter)
          ? SqlStates.STOPPED
          : sqlState;
    } catch (SQLException e) {
      error.addSuppressed(e);
      return sqlState;
    }
  }

  private TakeoverPolicy ordinaryPolicy() {
    return TakeoverPolicy.whenSiteAllows(connections, takeOverAfter, request.waitsForResult());
  }

  private boolean canStepAsideFor(String storedFingerprint) {
    return request.hasOwnId() && fingerprint.hasOtherOwnerThan(storedFingerprint);
  }

  /**
   * Checks a conflict that a site has reported. A site compares fingerprints as text, and so also
   * refuses ours if the same request is stored there in the older format.
   */
  private boolean confirmConflict() {
    try {
      for (SiteConnection site : connections.all()) {
        for (SiteConnection.InstanceRow row :
            site.listInstances(connections.requestId(), false, connections.strategy())) {
          if (row.fingerprint() != null
              && !fingerprint.matches(row.fingerprint())
              && !canStepAsideFor(row.fingerprint())) {
            return true;
          }
        }
      }
      return false;
    } catch (SQLException e) {
      throw onUnknownOutcome(e);
    }
  }

  /**
   * An instance that was stopped in mid-commit may have been rolled back on purpose, so its call
   * never runs another.
   */
  private TakeoverPolicy policyAfter(String sqlState, LocalInstance instance) {
    if (!SqlStates.isStopped(sqlState)) {
      return ordinaryPolicy();
    }
    long idleNanos = Math.min(IDLE_BEFORE_RERUN_NANOS, timeout.toNanos() / 2);
    return TakeoverPolicy.never(instance.mayHaveVoted() ? Long.MAX_VALUE : idleNanos);
  }

  /** Returns the winner's result, or null if there is no winner and a new instance could run. */
  private @Nullable Result settle(
      LocalInstance instance, Settler settler, @Nullable Throwable ownError) {
    Settler.Winner winner;
    try {
      winner = settler.settle();
    } catch (SQLException e) {
      ending = instance.mayHaveVotedEverywhere() ? Instance.Ending.UNKNOWN : ending;
      if (ownError != null) {
        e.addSuppressed(ownError);
      }
      throw onUnknownOutcome(e);
    }
    if (winner != null && canStepAsideFor(winner.fingerprint())) {
      throw new IdIsTaken();
    }
    if (winner == null ? settler.hasOtherSites() : !fingerprint.matches(winner.fingerprint())) {
      throw onConflict(null);
    }
    if (winner == null) {
      if (settler.isExpired()) {
        counters.expired.increment();
        throw new RequestExpiredException(connections.requestId());
      }
      return null;
    }
    try {
      onCommitted(winner.token().equals(instance.token()));
      return new Result(ResultJson.read(winner.result(), resultType));
    } catch (JsonProcessingException e) {
      throw new UnreadableResultException(connections.requestId(), resultType, e);
    }
  }

  private void onCommitted(boolean byOwnInstance) {
    (byOwnInstance ? counters.committed : counters.replayed).increment();
    ending = byOwnInstance ? Instance.Ending.COMMITTED : Instance.Ending.ROLLED_BACK;
    CacheNotifier.onPossibleCommit();
  }

  private OutcomeUnknownException onUnknownOutcome(SQLException cause) {
    CacheNotifier.onPossibleCommit();
    if (cause instanceof Settler.StillRunning) {
      counters.inProgress.increment();
      return new RequestInProgressException(connections.requestId(), cause);
    }
    counters.unknown.increment();
    return new OutcomeUnknownException(connections.requestId(), cause);
  }

  private RequestConflictException onConflict(@Nullable Throwable cause) {
    counters.conflicts.increment();
    return new RequestConflictException(connections.requestId(), cause);
  }

  /**
   * Gives the connections back before it runs the end actions. So those can borrow from a small
   * pool, and a statement that the work has kept is closed, and cannot write in the next instance.
   */
  private void endInstance() {
    connections.close();
    LocalInstance instance = current;
    current = null;
    if (instance != null) {
      instance.runEndActions(ending);
    }
  }
}
