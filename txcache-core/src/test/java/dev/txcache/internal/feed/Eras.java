package dev.txcache.internal.feed;

import dev.txcache.internal.log.Changes;
import dev.txcache.internal.source.PinSource;

/** Eras that no database stands behind. */
public final class Eras {
  private Eras() {}

  /** Begins at pin 1. The database's clock read 1,000 ms between 0 and 4 ms on the local one. */
  public static Era begin(long id) {
    return new Era(
        new PinSource.Poll(
            id, 1, 0, new PinSource.Common(1000, 1, 11, 12), new Changes(1, 1, new long[0])),
        1 << 17,
        0,
        4_000_000);
  }
}
