package dev.txcache.failover.internal.site;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.failover.internal.protocol.Gid;
import dev.txcache.failover.internal.protocol.Strategy;
import java.security.SecureRandom;
import java.sql.SQLException;
import java.time.Duration;
import java.util.Base64;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.zip.CRC32;

/**
 * One request's instances, as one caller reaches them: a link to each site, in order of name.
 *
 * <p>Sites go by names that people have configured, and to look for an instance in the wrong
 * database would make it seem doomed. So a token starts with a checksum of the databases
 * themselves.
 */
public final class RequestConnections implements AutoCloseable {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Base64.Encoder BASE64 = Base64.getUrlEncoder().withoutPadding();
  private static final int IDENTITY_LENGTH = 5;

  private final String request;
  private final List<SiteConnection> links;
  private final List<String> sites;
  private final Strategy strategy;
  private final String identity;

  /** Borrows in one order, so that callers cannot exhaust each other's pools. */
  public static RequestConnections open(String request, List<Site> sites, Duration timeout)
      throws SQLException {
    List<SiteConnection> links =
        sites.stream().map(site -> new SiteConnection(site, timeout)).toList();
    try {
      return new RequestConnections(request, links);
    } catch (SQLException | RuntimeException e) {
      links.forEach(SiteConnection::close);
      throw e;
    }
  }

  private RequestConnections(String request, List<SiteConnection> links) throws SQLException {
    this.request = request;
    this.links = links;
    this.sites = links.stream().map(link -> link.site().name()).toList();
    this.strategy = links.get(0).facts().strategy();
    StringBuilder databases = new StringBuilder();
    Map<String, String> siteOfDatabase = new HashMap<>();
    for (SiteConnection link : links) {
      Site site = link.site();
      Site.DatabaseInfo facts = link.facts();
      String twin = siteOfDatabase.put(facts.identity() + "@" + facts.startedAt(), site.name());
      if (twin != null) {
        throw site.notReady("is the same database as '" + twin + "'. Use one site for both.");
      }
      if (facts.strategy() != strategy) {
        throw site.notReady(
            "and site '"
                + sites.get(0)
                + "' have different strategies. Use the extension at both, or the stock schema at both.");
      }
      if (!facts.canPrepare() && !commitsInOnePhase()) {
        throw site.notReady(
            "cannot prepare transactions. Set max_prepared_transactions to twice max_connections, and restart it.");
      }
      databases.append(facts.identity()).append(' ');
    }
    CRC32 checksum = new CRC32();
    checksum.update(databases.toString().getBytes(UTF_8));
    this.identity =
        HexFormat.of().toHexDigits((int) checksum.getValue()).substring(0, IDENTITY_LENGTH);
  }

  public String request() {
    return request;
  }

  public List<SiteConnection> links() {
    return links;
  }

  public List<String> sites() {
    return sites;
  }

  public Strategy strategy() {
    return strategy;
  }

  public boolean commitsInOnePhase() {
    return strategy == Strategy.STOCK && links.size() == 1;
  }

  public String newToken() {
    byte[] random = new byte[Long.BYTES];
    RANDOM.nextBytes(random);
    return identity + BASE64.encodeToString(random);
  }

  public Gid gid(String token, SiteConnection at) {
    return new Gid(strategy, token, at.site().name(), sites, request);
  }

  /** Throws unless a prepared instance was begun over the very databases that we have. */
  public void checkOwn(Gid prepared, SiteConnection at) throws SQLException {
    if (!prepared.token().startsWith(identity) || !prepared.equals(gid(prepared.token(), at))) {
      throw at.site()
          .notReady(
              "holds an instance that was begun with other databases under the names "
                  + sites
                  + ". Give each name the database that it had then.");
    }
  }

  @Override
  public void close() {
    links.forEach(SiteConnection::close);
  }
}
