package dev.txcache.internal.tier;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.store.Miss;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A store of versions that other processes use too. Thread-safe.
 *
 * <p>Every version in it is a true statement about the past, so it may lose, delay or resurrect
 * whatever it likes. Each method returns within a short time.
 */
public interface Tier extends AutoCloseable {
  /** A version that may be valid in the range asked for, or else why there is none. */
  @SuppressWarnings("ArrayRecordComponent") // handed over, and never compared
  record Answer(byte @Nullable [] version, Miss miss) {
    static Answer found(byte[] version) {
      return new Answer(version, Miss.STALENESS);
    }

    static Answer missed(Miss kind) {
      return new Answer(null, kind);
    }
  }

  /** Makes a client that connects once it is started. */
  static Tier of(TierSettings settings) {
    TierUrl url = requireNonNull(settings.url());
    if (!url.isRedis()) {
      return new ServerTier(url, settings);
    }
    try {
      Class.forName("io.lettuce.core.RedisClient", false, Tier.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IllegalArgumentException(
          "txcache.shared.url names Valkey or Redis; add the dependency io.lettuce:lettuce-core",
          e);
    }
    return new RedisTier(url, settings);
  }

  /** Begins to connect, in the background. It is called once. */
  void start();

  Answer lookUp(Era era, SharedKey key, long oldest, long newest) throws TierException;

  /** Stores in the background. It may wait for the first connection, so no caller may run it. */
  void put(Era era, SharedKey key, byte[] version) throws TierException;

  /** Returns whether the store checks its entries itself, and so needs no {@link #renew}. */
  boolean followsFeed();

  /** Advances a key's mark in the store, if it is falling out of the feed's history. */
  void renew(Era era, SharedKey key) throws TierException;

  /** Returns what is wrong with each node that is not serving. */
  List<String> problems();

  @Override
  void close();
}
