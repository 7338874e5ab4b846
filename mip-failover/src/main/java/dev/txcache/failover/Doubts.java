package dev.txcache.failover;

import dev.txcache.failover.internal.site.Family;
import dev.txcache.failover.internal.site.Link;
import dev.txcache.failover.internal.site.Site;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;

/** Finds the requests that are in doubt, and settles one. Thread-safe. */
record Doubts(Sites sites, Counters counters) {
  List<InDoubt> all() throws SQLException {
    List<Link.Prepared> prepared = new ArrayList<>();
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
    try (Family family = Family.open(request.id(), sites.named(request.sites()), sites.timeout())) {
      boolean committed =
          new Settler(family, Patience.ofSweep(), sites.timeout(), null).settle() != null;
      (committed ? counters.settledCommitted : counters.settledRolledBack).increment();
      return committed;
    }
  }

  List<Link.Prepared> preparedAt(Site site) throws SQLException {
    try (Link link = new Link(site, sites.timeout())) {
      return link.prepared();
    }
  }

  /** Oldest first. */
  static List<InDoubt> grouped(List<Link.Prepared> prepared) {
    record Key(String id, List<String> sites) {}
    Map<Key, List<Link.Prepared>> byRequest =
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
                        .map(Link.Prepared::age)
                        .max(Comparator.naturalOrder())
                        .orElseThrow())));
    all.sort(Comparator.comparing(InDoubt::age).reversed());
    return all;
  }
}
