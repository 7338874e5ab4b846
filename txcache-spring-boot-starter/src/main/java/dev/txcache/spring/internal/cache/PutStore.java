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
 * <p>They are kept apart from the engine's entries because Spring's contract for them holds in any
 * transaction, for any key, and while the database gives no pins.
 */
final class PutStore {
  private static final int SWEEP_SLICE = 16_384;
  private static final Codecs NO_CODECS = new Codecs(List.of());

  private final Cache<PutValue.Slot, PutValue> puts;
  private volatile @Nullable Engine engine;
  private volatile boolean hasTenants;

  // The feed's thread's own.
  private Iterator<PutValue> unswept = Collections.emptyIterator();
  private long sweptEra;
  private long sweptAt;

  PutStore(long maxBytes) {
    puts =
        Caffeine.newBuilder()
            .maximumWeight(maxBytes)
            .weigher((PutValue.Slot slot, PutValue put) -> put.bytes)
            .expireAfter(new AtMaxAge())
            .executor(Runnable::run)
            .build();
  }

  /** From now on, hears of other processes' evictions through this engine's feed. */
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

  /** Replaces what is in its slot. */
  void store(PutValue put) {
    begin(put);
    puts.asMap()
        .merge(
            put.slot,
            put,
            (old, same) -> {
              put.servedTo = put.servedTo == null ? old.servedTo : put.servedTo;
              return put;
            });
  }

  /** Returns what its caller had in its slot, or null if this is there now. */
  @Nullable PutValue storeIfAbsent(PutValue put) {
    begin(put);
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

  boolean removeAll(Predicate<PutValue.Slot> isEnded) {
    return puts.asMap().keySet().removeIf(isEnded);
  }

  /** Changes that are older than the put must not end it, so they are fetched first. */
  private void begin(PutValue put) {
    if (!put.slot.tenant().isEmpty()) {
      hasTenants = true;
    }
    put.checkAgainst(era(true));
  }

  /** Returns the era once its log is as fresh as a hit needs, or else fresh as of now. */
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

  /** Checks the values that nobody reads, before the log forgets the changes since their last. */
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

  private static final class AtMaxAge implements Expiry<PutValue.Slot, PutValue> {
    @Override
    public long expireAfterCreate(PutValue.Slot slot, PutValue put, long nowNanos) {
      return put.maxAge.toNanos();
    }

    @Override
    public long expireAfterUpdate(PutValue.Slot slot, PutValue put, long nowNanos, long leftNanos) {
      return put.maxAge.toNanos();
    }

    @Override
    public long expireAfterRead(PutValue.Slot slot, PutValue put, long nowNanos, long leftNanos) {
      return leftNanos;
    }
  }
}
