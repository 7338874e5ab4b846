package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.share.Seal;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.value.ValueFormat;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A function as the shared tier knows it. Thread-safe. */
final class SharedName {
  /** After this many results in a row had no byte form, lookups stop until one has. */
  private static final int PATIENCE = 8;

  final ValueFormat format;

  /** Why it may not use the tier at all, if it may not. */
  volatile @Nullable String obstacle;

  private final byte[] digest;
  private final AtomicInteger unfitInARow = new AtomicInteger();
  private final AtomicBoolean explained = new AtomicBoolean();

  SharedName(byte[] digest, ValueFormat format) {
    this.digest = digest;
    this.format = format;
  }

  Seal seal(Era era, Key key) {
    return new Seal(era, digest, key);
  }

  boolean isWorthAsking() {
    return unfitInARow.get() < PATIENCE;
  }

  void wasFit(boolean fit) {
    unfitInARow.updateAndGet(count -> fit ? 0 : Math.min(count + 1, PATIENCE));
  }

  /** Returns true once. */
  boolean needsExplaining() {
    return explained.compareAndSet(false, true);
  }
}
