package dev.txcache.failover;

import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.site.Site;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.SortedMap;
import java.util.TreeMap;
import javax.sql.DataSource;

/** A coordinator's sites, by name. Immutable. */
final class Sites {
  private final SortedMap<String, Site> byName = new TreeMap<>();
  private final Duration timeout;

  Sites(Map<String, DataSource> sources, Duration timeout) {
    sources.forEach((name, source) -> byName.put(name, new Site(name, source::getConnection)));
    this.timeout = timeout;
  }

  /** Copies the sites, giving each the connection source that has its name. */
  Sites(Sites original, Map<String, ? extends Site.ConnectionSource> sources) {
    sources.forEach(
        (name, source) ->
            byName.put(name, original.named(List.of(name)).get(0).withSource(source)));
    this.timeout = original.timeout;
  }

  Duration timeout() {
    return timeout;
  }

  Collection<Site> all() {
    return byName.values();
  }

  /** Returns the sites with these names, which must be sorted. An empty list stands for all. */
  List<Site> named(List<String> names) {
    List<Site> sites = new ArrayList<>();
    int length = -1;
    for (String name : names.isEmpty() ? byName.keySet() : names) {
      Site site = byName.get(name);
      if (site == null) {
        throw new IllegalArgumentException(
            "There is no site '" + name + "', only " + byName.keySet() + ".");
      }
      sites.add(site);
      length += name.length() + 1;
    }
    if (length > Gid.MAX_SITES_BYTES) {
      throw new IllegalArgumentException(
          "The names of a request's sites can have %s characters in all, commas included. Shorten them, or name only those that it uses."
              .formatted(Gid.MAX_SITES_BYTES));
    }
    return sites;
  }
}
