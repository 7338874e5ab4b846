package dev.txcache.server.internal.store;

import static java.util.Objects.requireNonNull;

import dev.txcache.internal.share.SharedKey;
import dev.txcache.internal.share.Version;
import dev.txcache.internal.value.HeapSizes;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** The heap that one store's entries take, by part. Thread-safe. */
public final class Footprint {
  /**
   * With compressed references: the key's header (12), Caffeine's node (40), the hash map's node
   * (32), and on average a slot in its table (8) and in the frequency sketch (12).
   */
  private static final int OVERHEAD_PER_KEY = 104;

  public enum Part {
    VALUES,
    KEYS,
    INTERVALS,
    TAGS,
    OVERHEAD
  }

  private final Map<Part, LongAdder> parts = Tally.adders(Part.class);
  private final LongAdder versions = new LongAdder();

  public long bytes(Part part) {
    return adder(part).sum();
  }

  public long versions() {
    return versions.sum();
  }

  private LongAdder adder(Part part) {
    return requireNonNull(parts.get(part));
  }

  static int weigh(byte[][] ofKey) {
    int bytes =
        SharedKey.BYTES + OVERHEAD_PER_KEY + (ofKey.length > 1 ? array(4 * ofKey.length) : 0);
    for (byte[] version : ofKey) {
      bytes += array(version.length);
    }
    return bytes;
  }

  private static int array(int contents) {
    return (int) HeapSizes.array(contents);
  }

  void replace(byte[][] before, byte[][] after) {
    add(before, -1);
    add(after, 1);
  }

  private void add(byte[][] ofKey, long sign) {
    if (ofKey.length == 0) {
      return;
    }
    int overhead = weigh(ofKey) - SharedKey.BYTES;
    for (byte[] version : ofKey) {
      int tagsAt = Version.tagsAt(version);
      int valueAt = Version.valueAt(version);
      adder(Part.INTERVALS).add(sign * tagsAt);
      adder(Part.TAGS).add(sign * (valueAt - tagsAt));
      adder(Part.VALUES).add(sign * (version.length - valueAt));
      overhead -= version.length;
    }
    adder(Part.KEYS).add(sign * SharedKey.BYTES);
    adder(Part.OVERHEAD).add(sign * overhead);
    versions.add(sign * ofKey.length);
  }
}
