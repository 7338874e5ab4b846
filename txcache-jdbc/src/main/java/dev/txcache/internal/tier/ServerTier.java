package dev.txcache.internal.tier;

import static java.nio.charset.StandardCharsets.UTF_8;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.reason.Reason;
import dev.txcache.internal.share.EntryCipher;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Tier;
import dev.txcache.internal.share.TierException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import javax.net.ssl.SSLSocketFactory;

/**
 * A shared tier that spreads keys over cache servers by rendezvous hashing. Thread-safe. Adding or
 * removing a server moves only its keys, and each key of a failed one goes to its next choice.
 */
final class ServerTier implements Tier {
  private final List<ServerClient> clients = new ArrayList<>();
  private final long[] seeds;

  ServerTier(TierUrl url, TierSettings settings) {
    SSLSocketFactory tls = url.usesTls() ? Trust.sockets(settings.trust()) : null;
    url.hosts().forEach(host -> clients.add(new ServerClient(host, settings, tls)));
    seeds =
        url.hosts().stream()
            .mapToLong(
                host ->
                    ByteBuffer.wrap(EntryCipher.digest(host.toString().getBytes(UTF_8))).getLong())
            .toArray();
  }

  @Override
  public void start() {
    clients.forEach(ServerClient::start);
  }

  @Override
  public Answer lookUp(Era era, SharedKey key, long oldest, long newest) throws TierException {
    clientFor(key).firstAttempt.await();
    return clientFor(key).lookUp(era.id(), key, oldest, newest);
  }

  @Override
  public void put(Era era, SharedKey key, byte[] version) throws TierException {
    clientFor(key).put(era.id(), key, version);
  }

  private ServerClient clientFor(SharedKey key) throws TierException {
    ServerClient best = null;
    long highest = 0;
    for (int i = 0; i < seeds.length; i++) {
      long score = mix(key.high() ^ seeds[i]);
      if ((best == null || score > highest) && !clients.get(i).breaker.isOpen()) {
        best = clients.get(i);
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
    return clients.stream().map(ServerClient::problem).filter(Objects::nonNull).toList();
  }

  @Override
  public void close() {
    clients.forEach(ServerClient::close);
  }
}
