package dev.txcache.failover;

import static java.util.concurrent.TimeUnit.SECONDS;
import static java.util.stream.Collectors.toSet;

import dev.txcache.failover.internal.site.Site;
import dev.txcache.failover.internal.site.SiteConnection;
import java.sql.SQLException;
import java.time.Duration;
import java.time.OffsetDateTime;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Settles the requests that nobody retries, and forgets old outcomes. Any number may run at once.
 */
final class Sweeper {
  private static final long PURGE_EVERY_NANOS = SECONDS.toNanos(60);
  private static final int MAX_PURGE_BATCHES = 100;

  private final Sites sites;
  private final InDoubtRequests doubts;
  private final Duration abandonAfter;
  private final Duration retention;
  private final RequestCounters counters;

  private Set<String> lastProblems = Set.of();
  private long purgeAtNanos = System.nanoTime();

  Sweeper(Sites sites, Duration abandonAfter, Duration retention, RequestCounters counters) {
    this.sites = sites;
    this.doubts = new InDoubtRequests(sites, counters);
    this.abandonAfter = abandonAfter;
    this.retention = retention;
    this.counters = counters;
  }

  /** Makes one round. A site that is down keeps only its own requests from being settled. */
  void sweep() {
    Set<String> problems = new LinkedHashSet<>();
    Map<Site, OffsetDateTime> reachedAt = new LinkedHashMap<>();
    List<SiteConnection.PreparedInstance> prepared = new ArrayList<>();
    for (Site site : sites.all()) {
      site.forgetFacts();
      try (SiteConnection link = new SiteConnection(site, sites.timeout())) {
        link.upgradeAdvice().ifPresent(problems::add);
        reachedAt.put(site, link.now());
      } catch (SQLException | RuntimeException e) {
        problems.add("Cannot sweep site '" + site.name() + "': " + e.getMessage());
      }
    }
    // Only after all the clocks, as a purge requires.
    for (Site site : List.copyOf(reachedAt.keySet())) {
      try {
        prepared.addAll(doubts.preparedAt(site));
      } catch (SQLException | RuntimeException e) {
        reachedAt.remove(site);
        problems.add("Cannot sweep site '" + site.name() + "': " + e.getMessage());
      }
    }
    List<InDoubt> inDoubt = InDoubtRequests.grouped(prepared);
    Set<String> reached = reachedAt.keySet().stream().map(Site::name).collect(toSet());
    counters.unreachable = (long) sites.all().size() - reached.size();
    settleAbandoned(inDoubt, reached, problems);
    if (System.nanoTime() - purgeAtNanos >= 0) {
      purgeAtNanos = System.nanoTime() + Math.min(PURGE_EVERY_NANOS, retention.toNanos());
      reachedAt.forEach(
          (site, now) -> purge(site, now.minus(retention), reached, inDoubt, problems));
    }
    if (!Thread.currentThread().isInterrupted()) {
      problems.stream()
          .filter(problem -> !lastProblems.contains(problem))
          .forEach(problem -> Log.LOGGER.log(System.Logger.Level.WARNING, problem));
    }
    lastProblems = problems;
  }

  private void settleAbandoned(List<InDoubt> inDoubt, Set<String> reached, Set<String> problems) {
    long left = 0;
    for (InDoubt request : inDoubt) {
      if (request.age().compareTo(abandonAfter) < 0) {
        continue;
      }
      String cannot =
          "Cannot settle request '"
              + request.id()
              + "', which holds locks at "
              + request.preparedAt()
              + ": ";
      try {
        if (reached.containsAll(request.sites())) {
          String how = doubts.settle(request) ? "Committed" : "Rolled back";
          Log.LOGGER.log(
              System.Logger.Level.INFO, how + " abandoned request '" + request.id() + "'");
          continue;
        }
        problems.add(cannot + "it needs the sites " + request.sites() + ".");
      } catch (SQLException | RuntimeException e) {
        problems.add(cannot + e.getMessage());
      }
      left++;
    }
    counters.abandoned = left;
  }

  private void purge(
      Site site,
      OffsetDateTime cut,
      Set<String> reached,
      List<InDoubt> inDoubt,
      Set<String> problems) {
    List<String> ids = inDoubt.stream().map(InDoubt::id).toList();
    try (SiteConnection link = new SiteConnection(site, sites.timeout())) {
      int batches = 1;
      while (link.purge(cut, reached, ids) == SiteConnection.PURGE_BATCH
          && batches < MAX_PURGE_BATCHES) {
        batches++;
      }
    } catch (SQLException | RuntimeException e) {
      problems.add("Cannot forget old outcomes at site '" + site.name() + "': " + e.getMessage());
    }
  }
}
