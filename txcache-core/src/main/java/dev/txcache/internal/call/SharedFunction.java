package dev.txcache.internal.call;

import dev.txcache.internal.feed.Era;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.share.EntryCipher;
import dev.txcache.internal.store.Key;
import dev.txcache.internal.value.ValueFormat;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** A function as the shared tier knows it. Thread-safe. */
final class SharedFunction {
  /** After this many results in a row had no byte form, lookups stop until one has. */
  private static final int MAX_UNFIT_IN_A_ROW = 8;

  final ValueFormat format;
  final AtomicBoolean hasLoggedReason = new AtomicBoolean();

  /** Why it may not use the tier at all, if it may not. */
  volatile @Nullable Explanation whyUnshared;

  private final byte[] digest;
  private final AtomicInteger unfitInARow = new AtomicInteger();

  SharedFunction(byte[] digest, ValueFormat format) {
    this.digest = digest;
    this.format = format;
  }

  EntryCipher seal(Era era, Key key) {
    return new EntryCipher(era, digest, key);
  }

  boolean isWorthAsking() {
    return unfitInARow.get() < MAX_UNFIT_IN_A_ROW;
  }

  void onEncoded(boolean fit) {
    unfitInARow.updateAndGet(count -> fit ? 0 : Math.min(count + 1, MAX_UNFIT_IN_A_ROW));
  }
}
