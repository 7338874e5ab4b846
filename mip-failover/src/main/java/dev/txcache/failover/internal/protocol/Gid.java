package dev.txcache.failover.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The global identifier of an instance's prepared transaction at one site: {@code
 * mip:TOKEN:SITES:REQUEST}. It holds all that another node needs to settle the request. Its own
 * site is listed first, so that the identifiers differ even if two sites are on one server.
 *
 * @param token identifies the instance, and is the same at all sites
 * @param sites all of the request's sites, sorted
 */
public record Gid(
    Strategy strategy, String token, String site, List<String> sites, String request) {
  // These limits keep the whole identifier within PostgreSQL's 199 bytes.
  public static final int MAX_REQUEST_BYTES = 112;
  public static final int MAX_SITES_BYTES = 64;

  /** Returns null if the text identifies a transaction that is not an instance. */
  public static @Nullable Gid parse(String text) {
    String[] parts = text.split(":", 4);
    for (Strategy strategy : Strategy.values()) {
      if (parts.length == 4 && parts[0].equals(strategy.gidPrefix)) {
        List<String> sites = List.of(parts[2].split(",", -1));
        return new Gid(
            strategy, parts[1], sites.get(0), sites.stream().sorted().toList(), parts[3]);
      }
    }
    return null;
  }

  public String text() {
    StringBuilder text =
        new StringBuilder(strategy.gidPrefix).append(':').append(token).append(':').append(site);
    for (String other : sites) {
      if (!other.equals(site)) {
        text.append(',').append(other);
      }
    }
    return text.append(':').append(request).toString();
  }
}
