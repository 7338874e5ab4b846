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
 * One caller's connections to the sites of one request, in order of site name. Not thread-safe.
 *
 * <p>Site names come from configuration, and so can be wrong. An instance that is looked for in the
 * wrong database seems to be missing there, and would be rolled back. To detect that, each
 * instance's token starts with a checksum of the identities of its databases.
 */
public final class RequestConnections implements AutoCloseable {
  private static final SecureRandom RANDOM = new SecureRandom();
  private static final Base64.Encoder BASE64 = Base64.getUrlEncoder().withoutPadding();
  private static final int TOKEN_PREFIX_LENGTH = 5;

  private final String requestId;
  private final List<SiteConnection> all;
  private final List<String> sites;
  private final Strategy strategy;
  private final String tokenPrefix;

  /** Connects and checks the sites. All callers borrow in one order, so pools cannot deadlock. */
  public static RequestConnections open(String requestId, List<Site> sites, Duration timeout)
      throws SQLException {
    List<SiteConnection> all =
        sites.stream().map(site -> new SiteConnection(site, timeout)).toList();
    try {
      return new RequestConnections(requestId, all);
    } catch (SQLException | RuntimeException e) {
      all.forEach(SiteConnection::close);
      throw e;
    }
  }

  private RequestConnections(String requestId, List<SiteConnection> all) throws SQLException {
    this.requestId = requestId;
    this.all = all;
    this.sites = all.stream().map(each -> each.site().name()).toList();
    this.strategy = all.get(0).loadInfo().strategy();
    StringBuilder databases = new StringBuilder();
    Map<String, String> siteOfDatabase = new HashMap<>();
    for (SiteConnection each : all) {
      Site site = each.site();
      Site.DatabaseInfo info = each.loadInfo();
      String other = siteOfDatabase.put(info.identity() + "@" + info.startedAt(), site.name());
      if (other != null) {
        throw site.notReady("is the same database as '" + other + "'. Use one site for both.");
      }
      if (info.strategy() != strategy) {
        throw site.notReady(
            "and site '%s' have different strategies. Use the extension at both, or the stock schema at both."
                .formatted(sites.get(0)));
      }
      if (!info.canPrepare() && !commitsInOnePhase()) {
        throw site.notReady(
            "cannot prepare transactions. Set max_prepared_transactions to twice max_connections, and restart it.");
      }
      databases.append(info.identity()).append(' ');
    }
    CRC32 checksum = new CRC32();
    checksum.update(databases.toString().getBytes(UTF_8));
    this.tokenPrefix =
        HexFormat.of().toHexDigits((int) checksum.getValue()).substring(0, TOKEN_PREFIX_LENGTH);
  }

  public String requestId() {
    return requestId;
  }

  public List<SiteConnection> all() {
    return all;
  }

  public List<String> sites() {
    return sites;
  }

  public Strategy strategy() {
    return strategy;
  }

  public boolean commitsInOnePhase() {
    return strategy == Strategy.STOCK && all.size() == 1;
  }

  public String newToken() {
    byte[] random = new byte[Long.BYTES];
    RANDOM.nextBytes(random);
    return tokenPrefix + BASE64.encodeToString(random);
  }

  public Gid gid(String token, SiteConnection at) {
    return new Gid(strategy, token, at.site().name(), sites, requestId);
  }

  /** Throws unless the prepared instance was begun on the same databases as these. */
  public void checkSameDatabases(Gid prepared, SiteConnection at) throws SQLException {
    if (!prepared.token().startsWith(tokenPrefix) || !prepared.equals(gid(prepared.token(), at))) {
      throw at.site()
          .notReady(
              "holds an instance that was begun with other databases under the names %s. Give each name the database that it had then."
                  .formatted(sites));
    }
  }

  @Override
  public void close() {
    all.forEach(SiteConnection::close);
  }
}
