package dev.txcache.internal.store;

import java.util.List;

/** Remembers the hashes of evicted keys, to classify misses. Races and collisions can lose some. */
public final class EvictedKeys {
  private static final int KIND_MASK = 3;

  /** Indexed by a slot's low two bits, so an empty slot reads as a compulsory miss. */
  private static final List<Miss> KINDS =
      List.of(Miss.COMPULSORY, Miss.CAPACITY, Miss.STALENESS, Miss.CONSISTENCY);

  private final int[] slots;

  /** The number of slots must be a power of two. */
  public EvictedKeys(int slots) {
    this.slots = new int[slots];
  }

  public void add(int hash, Miss kind) {
    slots[slot(hash)] = (hash & ~KIND_MASK) | KINDS.indexOf(kind);
  }

  public Miss missOf(int hash) {
    int stored = slots[slot(hash)];
    return ((stored ^ hash) & ~KIND_MASK) == 0 ? KINDS.get(stored & KIND_MASK) : Miss.COMPULSORY;
  }

  private int slot(int hash) {
    return hash & (slots.length - 1);
  }
}
