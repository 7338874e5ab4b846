package dev.txcache.spring.internal.cache;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import com.github.benmanes.caffeine.cache.Expiry;
import dev.txcache.internal.call.Engine;
import dev.txcache.internal.feed.Era;
import dev.txcache.internal.feed.Feed;
import dev.txcache.internal.value.Codecs;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The values that have been put into this process's caches, bounded in bytes. Thread-safe.
 *
 * <p>They are not entries of an engine, because Spring's contract for them must hold in any
 * transaction, for any key, and while the database gives no pins.
 */
final class PutStore {
  private static final int SWEEP_SLICE = 16_384;
  private static final Codecs NO_CODECS = new Codecs(List.of());

  private final Cache<PutValue.Slot, PutValue> puts;
  private volatile @Nullable Engine engine;
  private volatile boolean hasTenants;

  // Only the feed's thread uses these.
  private Iterator<PutValue> unswept = Collections.emptyIterator();
  private long sweptEra;
  private long sweptAt;

  PutStore(long maxBytes) {
    puts =
        Caffeine.newBuilder()
            .maximumWeight(maxBytes)
            .weigher((PutValue.Slot slot, PutValue put) -> put.bytes)
            .expireAfter(Expiry.writing((PutValue.Slot slot, PutValue put) -> put.maxAge))
            .executor(Runnable::run)
            .build();
  }

  /** Starts to learn of other processes' evictions from this engine's feed. */
  void follow(Engine primary) {
    engine = primary;
    primary.afterEachPoll(this::sweep);
  }

  Codecs codecs() {
    Engine current = engine;
    return current == null ? NO_CODECS : current.codecs();
  }

  @Nullable PutValue find(PutValue.Slot slot) {
    PutValue put = puts.getIfPresent(slot);
    return put != null && checkOrRemove(put, era(false)) ? put : null;
  }

  /** Stores the value in place of whatever its slot holds. */
  void store(PutValue put) {
    setStartingPin(put);
    puts.asMap()
        .merge(
            put.slot,
            put,
            (old, same) -> {
              put.servedTo = put.servedTo == null ? old.servedTo : put.servedTo;
              return put;
            });
  }

  /** Returns the same caller's value in the slot, or else stores this one and returns null. */
  @Nullable PutValue storeIfAbsent(PutValue put) {
    setStartingPin(put);
    while (true) {
      PutValue earlier = puts.asMap().putIfAbsent(put.slot, put);
      if (earlier != null && !earlier.isFor(put.caller)) {
        puts.asMap().remove(put.slot, earlier);
      } else if (earlier == null || checkOrRemove(earlier, era(false))) {
        return earlier;
      }
    }
  }

  void remove(PutValue.Slot slot) {
    puts.invalidate(slot);
  }

  /** Removes what any tenant has under a slot's key. */
  void removeKey(PutValue.Slot slot) {
    if (hasTenants) {
      removeAll(slot::isUnderKeyOf);
    } else {
      remove(new PutValue.Slot(slot.cache(), slot.partition(), slot.key(), Map.of()));
    }
  }

  boolean removeAll(Predicate<PutValue.Slot> isCovered) {
    return puts.asMap().keySet().removeIf(isCovered);
  }

  /** Brings the log up to date first, so that an earlier eviction cannot remove the new value. */
  private void setStartingPin(PutValue put) {
    if (!put.slot.tenant().isEmpty()) {
      hasTenants = true;
    }
    put.checkAgainst(era(true));
  }

  /** Blocks until the log is as fresh as a hit needs, or as of now. Returns null without a feed. */
  private @Nullable Era era(boolean asOfNow) {
    Engine current = engine;
    if (current == null) {
      return null;
    }
    Feed feed = current.feed();
    Era era = feed.awaitEra();
    if (era != null) {
      long now = feed.now();
      feed.awaitHead(era, now, asOfNow ? now : Long.MIN_VALUE, era.required());
    }
    return era;
  }

  private boolean checkOrRemove(PutValue put, @Nullable Era era) {
    boolean holds = put.checkAgainst(era);
    if (!holds) {
      puts.asMap().remove(put.slot, put);
    }
    return holds;
  }

  /** Checks the values that nobody reads, before the log drops the changes that they need. */
  private void sweep(Era era) {
    long appended = era.log().appended();
    if (era.id() != sweptEra
        || (!unswept.hasNext() && appended - sweptAt >= era.log().capacity() / 4)) {
      unswept = puts.asMap().values().iterator();
      sweptEra = era.id();
      sweptAt = appended;
    }
    for (int i = 0; i < SWEEP_SLICE && unswept.hasNext(); i++) {
      checkOrRemove(unswept.next(), era);
    }
  }
}
