package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.Seal;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.SSLSocketFactory;

/**
 * Spreads keys over cache servers by rendezvous hashing. A server that comes or goes moves only its
 * own keys, and those of one that is down go each to its next choice.
 */
final class ServerTier implements Tier {
  private final List<ServerLink> links = new ArrayList<>();
  private final long[] seeds;

  ServerTier(TierUrl url, TierSettings settings) {
    SSLSocketFactory tls = url.usesTls() ? Trust.sockets(settings.trust()) : null;
    url.hosts().forEach(host -> links.add(new ServerLink(host, settings, tls)));
    seeds =
        url.hosts().stream()
            .mapToLong(
                host -> ByteBuffer.wrap(Seal.digest(host.toString().getBytes(UTF_8))).getLong())
            .toArray();
  }

  @Override
  public void start() {
    links.forEach(ServerLink::start);
  }

  @Override
  public Answer lookUp(Era era, SharedKey key, long oldest, long newest) throws TierException {
    linkOf(key).firstAttempt.await();
    return linkOf(key).lookUp(era.id(), key, oldest, newest);
  }

  @Override
  public void put(Era era, SharedKey key, byte[] version) throws TierException {
    linkOf(key).put(era.id(), key, version);
  }

  private ServerLink linkOf(SharedKey key) throws TierException {
    ServerLink best = null;
    long highest = 0;
    for (int i = 0; i < seeds.length; i++) {
      long score = mix(key.high() ^ seeds[i]);
      if ((best == null || score > highest) && !links.get(i).breaker.isOpen()) {
        best = links.get(i);
        highest = score;
      }
    }
    if (best == null) {
      throw new TierException(Reason.TIER_DOWN);
    }
    return best;
  }

  private static long mix(long bits) {
    long mixed = (bits ^ (bits >>> 32)) * 0x9E3779B97F4A7C15L;
    return (mixed ^ (mixed >>> 29)) * 0x9E3779B97F4A7C15L;
  }

  @Override
  public boolean followsFeed() {
    return true;
  }

  @Override
  public void renew(Era era, SharedKey key) {}

  @Override
  public List<String> problems() {
    return links.stream().map(ServerLink::problem).filter(Objects::nonNull).toList();
  }

  @Override
  public void close() {
    links.forEach(ServerLink::close);
  }
}
