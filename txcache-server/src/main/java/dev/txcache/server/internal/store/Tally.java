package dev.txcache.server.internal.store;

import dev.txcache.internal.store.Miss;
import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntConsumer;

/** What has happened in the server since it began. Thread-safe. */
public final class Tally {
  public final LongAdder hits = new LongAdder();
  public final Map<Miss, LongAdder> misses = adders(Miss.class);

  /** Lookups and puts of an era that no followed database is in. */
  public final LongAdder ofOtherEra = new LongAdder();

  public final LongAdder evictedKeys = new LongAdder();
  public final LongAdder staleVersions = new LongAdder();

  /** Is told the size of each value that is put. */
  public final IntConsumer valueSizes;

  public Tally(IntConsumer valueSizes) {
    this.valueSizes = valueSizes;
  }

  public static <K extends Enum<K>> Map<K, LongAdder> adders(Class<K> kinds) {
    Map<K, LongAdder> adders = new EnumMap<>(kinds);
    for (K kind : kinds.getEnumConstants()) {
      adders.put(kind, new LongAdder());
    }
    return adders;
  }
}
