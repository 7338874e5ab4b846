package dev.txcache.failover;

import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.Site;
import dev.txcache.failover.internal.site.SiteConnection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds the requests that are in doubt, and settles one. Thread-safe. */
record InDoubtRequests(Sites sites, RequestCounters counters) {
  List<InDoubt> all() throws SQLException {
    List<SiteConnection.PreparedInstance> prepared = new ArrayList<>();
    for (Site site : sites.all()) {
      try {
        prepared.addAll(preparedAt(site));
      } catch (SQLException e) {
        throw new SQLException(
            "Cannot read site '" + site.name() + "': " + e.getMessage(), e.getSQLState(), e);
      }
    }
    return grouped(prepared);
  }

  /** Returns whether the request has committed. */
  boolean settle(InDoubt request) throws SQLException {
    try (RequestConnections family =
        RequestConnections.open(request.id(), sites.named(request.sites()), sites.timeout())) {
      boolean committed =
          new Settler(family, TakeoverPolicy.ofSweep(), sites.timeout(), null).settle() != null;
      (committed ? counters.settledCommitted : counters.settledRolledBack).increment();
      return committed;
    }
  }

  List<SiteConnection.PreparedInstance> preparedAt(Site site) throws SQLException {
    try (SiteConnection link = new SiteConnection(site, sites.timeout())) {
      return link.prepared();
    }
  }

  /** Oldest first. */
  static List<InDoubt> grouped(List<SiteConnection.PreparedInstance> prepared) {
    record Key(String id, List<String> sites) {}
    Map<Key, List<SiteConnection.PreparedInstance>> byRequest =
        prepared.stream()
            .collect(
                Collectors.groupingBy(each -> new Key(each.gid().request(), each.gid().sites())));
    List<InDoubt> all = new ArrayList<>();
    byRequest.forEach(
        (key, instances) ->
            all.add(
                new InDoubt(
                    key.id,
                    key.sites,
                    instances.stream().map(each -> each.gid().site()).distinct().sorted().toList(),
                    instances.stream()
                        .map(SiteConnection.PreparedInstance::age)
                        .max(Comparator.naturalOrder())
                        .orElseThrow())));
    all.sort(Comparator.comparing(InDoubt::age).reversed());
    return all;
  }
}
