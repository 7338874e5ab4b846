package dev.txcache.failover;

import static java.lang.System.Logger.Level.INFO;
import static java.lang.System.Logger.Level.WARNING;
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
 * Settles the requests that nobody retries, and purges old outcomes. An object is for one thread,
 * but any number of nodes may sweep at once.
 */
final class Sweeper {
  private static final long PURGE_EVERY_NANOS = SECONDS.toNanos(60);
  private static final int MAX_PURGE_BATCHES = 100;

  private final Sites sites;
  private final InDoubtRequests inDoubtRequests;
  private final Duration abandonAfter;
  private final Duration retention;
  private final RequestCounters counters;

  private Set<String> lastProblems = Set.of();
  private long nextPurgeNanos = System.nanoTime();

  Sweeper(Sites sites, Duration abandonAfter, Duration retention, RequestCounters counters) {
    this.sites = sites;
    this.inDoubtRequests = new InDoubtRequests(sites, counters);
    this.abandonAfter = abandonAfter;
    this.retention = retention;
    this.counters = counters;
  }

  /** Sweeps once. A site that is down keeps only its own requests from being settled. */
  void sweep() {
    Set<String> problems = new LinkedHashSet<>();
    Map<Site, OffsetDateTime> timeAtSite = new LinkedHashMap<>();
    List<SiteConnection.PreparedInstance> prepared = new ArrayList<>();
    for (Site site : sites.all()) {
      site.forgetInfo();
      try (SiteConnection connection = new SiteConnection(site, sites.timeout())) {
        connection.checkSchemaVersion().ifPresent(problems::add);
        timeAtSite.put(site, connection.now());
      } catch (SQLException | RuntimeException e) {
        problems.add("Cannot sweep site '" + site.name() + "': " + e.getMessage());
      }
    }
    // A purge needs every clock to be read before any list, so that what commits meanwhile is kept.
    for (Site site : List.copyOf(timeAtSite.keySet())) {
      try {
        prepared.addAll(inDoubtRequests.preparedAt(site));
      } catch (SQLException | RuntimeException e) {
        timeAtSite.remove(site);
        problems.add("Cannot sweep site '" + site.name() + "': " + e.getMessage());
      }
    }
    List<InDoubt> inDoubt = InDoubtRequests.groupByRequest(prepared);
    Set<String> reached = timeAtSite.keySet().stream().map(Site::name).collect(toSet());
    counters.unreachable = (long) sites.all().size() - reached.size();
    settleAbandoned(inDoubt, reached, problems);
    if (System.nanoTime() - nextPurgeNanos >= 0) {
      nextPurgeNanos = System.nanoTime() + Math.min(PURGE_EVERY_NANOS, retention.toNanos());
      timeAtSite.forEach(
          (site, now) -> purge(site, now.minus(retention), reached, inDoubt, problems));
    }
    if (!Thread.currentThread().isInterrupted()) {
      problems.stream()
          .filter(problem -> !lastProblems.contains(problem))
          .forEach(problem -> Log.LOGGER.log(WARNING, problem));
    }
    lastProblems = problems;
  }

  private void settleAbandoned(List<InDoubt> inDoubt, Set<String> reached, Set<String> problems) {
    long unsettled = 0;
    for (InDoubt request : inDoubt) {
      if (request.age().compareTo(abandonAfter) < 0) {
        continue;
      }
      String cannot =
          "Cannot settle request '%s', which holds locks at %s: "
              .formatted(request.id(), request.preparedAt());
      try {
        if (reached.containsAll(request.sites())) {
          String how = inDoubtRequests.settle(request) ? "Committed" : "Rolled back";
          Log.LOGGER.log(INFO, how + " abandoned request '" + request.id() + "'");
          continue;
        }
        problems.add(cannot + "it needs the sites " + request.sites() + ".");
      } catch (SQLException | RuntimeException e) {
        problems.add(cannot + e.getMessage());
      }
      unsettled++;
    }
    counters.abandoned = unsettled;
  }

  private void purge(
      Site site,
      OffsetDateTime cutoff,
      Set<String> reached,
      List<InDoubt> inDoubt,
      Set<String> problems) {
    List<String> ids = inDoubt.stream().map(InDoubt::id).toList();
    try (SiteConnection connection = new SiteConnection(site, sites.timeout())) {
      int batches = 1;
      while (connection.purge(cutoff, reached, ids) == SiteConnection.PURGE_BATCH
          && batches < MAX_PURGE_BATCHES) {
        batches++;
      }
    } catch (SQLException | RuntimeException e) {
      problems.add("Cannot forget old outcomes at site '" + site.name() + "': " + e.getMessage());
    }
  }
}
