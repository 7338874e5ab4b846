package dev.txcache.internal.share;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.store.Miss;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A store of versions that other processes use too. Thread-safe.
 *
 * <p>Every version in it is a true statement about the past, so it may lose or delay any, or bring
 * an old one back. Each method returns within a short time.
 */
public interface Tier extends AutoCloseable {
  /** A version that may be valid in the range asked for, or else why there is none. */
  @SuppressWarnings("ArrayRecordComponent") // handed over, and never compared
  record Answer(byte @Nullable [] version, Miss miss) {
    public static Answer found(byte[] version) {
      return new Answer(version, Miss.STALENESS);
    }

    public static Answer missed(Miss kind) {
      return new Answer(null, kind);
    }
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
