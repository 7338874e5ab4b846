package dev.txcache.failover;

/** What one coordinator has done since it was built. Immutable. */
public final class RequestStatistics {
  private final long committed;
  private final long replayed;
  private final long failed;
  private final long unknown;
  private final long inProgress;
  private final long conflicts;
  private final long expired;
  private final long reruns;
  private final long settledCommitted;
  private final long settledRolledBack;
  private final long abandoned;
  private final long unreachable;

  RequestStatistics(RequestCounters counters) {
    committed = counters.committed.sum();
    replayed = counters.replayed.sum();
    failed = counters.failed.sum();
    unknown = counters.unknown.sum();
    inProgress = counters.inProgress.sum();
    conflicts = counters.conflicts.sum();
    expired = counters.expired.sum();
    reruns = counters.reruns.sum();
    settledCommitted = counters.settledCommitted.sum();
    settledRolledBack = counters.settledRolledBack.sum();
    abandoned = counters.abandoned;
    unreachable = counters.unreachable;
  }

  /** Counts the calls whose own instance won. */
  public long committed() {
    return committed;
  }

  /** Counts the calls that found another instance's result. */
  public long replayed() {
    return replayed;
  }

  /** Counts the calls that threw, with nothing committed. */
  public long failed() {
    return failed;
  }

  /**
   * Counts the calls that threw any other {@link OutcomeUnknownException} than those in progress.
   */
  public long unknown() {
    return unknown;
  }

  /** Counts the calls that threw {@link RequestInProgressException}. */
  public long inProgress() {
    return inProgress;
  }

  /** Counts the calls that threw {@link RequestConflictException}. */
  public long conflicts() {
    return conflicts;
  }

  /** Counts the calls that threw {@link RequestExpiredException}. */
  public long expired() {
    return expired;
  }

  /** Counts the further instances that calls began, after another had been in the way. */
  public long reruns() {
    return reruns;
  }

  /** Counts the abandoned requests that this coordinator has committed. */
  public long settledCommitted() {
    return settledCommitted;
  }

  /** Counts the abandoned requests that this coordinator has rolled back. */
  public long settledRolledBack() {
    return settledRolledBack;
  }

  /** Counts the requests that the last sweep found abandoned and could not settle. */
  public long abandoned() {
    return abandoned;
  }

  /** Counts the sites that the last sweep could not read, and whose requests it has missed. */
  public long unreachable() {
    return unreachable;
  }
}
