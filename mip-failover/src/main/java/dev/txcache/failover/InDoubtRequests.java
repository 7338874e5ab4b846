package dev.txcache.failover;

import static java.util.stream.Collectors.groupingBy;

import dev.txcache.failover.internal.site.RequestConnections;
import dev.txcache.failover.internal.site.Site;
import dev.txcache.failover.internal.site.SiteConnection;
import dev.txcache.failover.internal.site.SiteConnection.PreparedInstance;
import java.sql.SQLException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;

/** Lists and settles the requests that have a prepared instance. Thread-safe. */
record InDoubtRequests(Sites sites, RequestCounters counters) {
  List<InDoubt> list() throws SQLException {
    List<PreparedInstance> prepared = new ArrayList<>();
    for (Site site : sites.all()) {
      try {
        prepared.addAll(preparedAt(site));
      } catch (SQLException e) {
        throw new SQLException(
            "Cannot read site '" + site.name() + "': " + e.getMessage(), e.getSQLState(), e);
      }
    }
    return groupByRequest(prepared);
  }

  /** Settles the request now, and returns whether it has committed. */
  boolean settle(InDoubt request) throws SQLException {
    try (RequestConnections connections =
        RequestConnections.open(request.id(), sites.named(request.sites()), sites.timeout())) {
      Settler settler =
          new Settler(connections, TakeoverPolicy.immediately(), sites.timeout(), null);
      boolean committed = settler.settle() != null;
      (committed ? counters.settledCommitted : counters.settledRolledBack).increment();
      return committed;
    }
  }

  List<PreparedInstance> preparedAt(Site site) throws SQLException {
    try (SiteConnection connection = new SiteConnection(site, sites.timeout())) {
      return connection.listPrepared();
    }
  }

  /** Groups prepared instances by request, with the oldest request first. */
  static List<InDoubt> groupByRequest(List<PreparedInstance> prepared) {
    record Key(String id, List<String> sites) {}
    Map<Key, List<PreparedInstance>> byRequest =
        prepared.stream()
            .collect(groupingBy(each -> new Key(each.gid().request(), each.gid().sites())));
    List<InDoubt> all = new ArrayList<>();
    byRequest.forEach(
        (key, instances) -> {
          List<String> preparedAt =
              instances.stream().map(each -> each.gid().site()).distinct().sorted().toList();
          Duration age = Collections.max(instances.stream().map(PreparedInstance::age).toList());
          all.add(new InDoubt(key.id, key.sites, preparedAt, age));
        });
    all.sort(Comparator.comparing(InDoubt::age).reversed());
    return all;
  }
}
