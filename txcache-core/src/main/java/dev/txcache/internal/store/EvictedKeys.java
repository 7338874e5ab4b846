package dev.txcache.internal.store;

import java.util.List;

/** Hashes of keys that a cache has dropped, to tell why a lookup missed. Lossy, and racy. */
public final class EvictedKeys {
  private static final int KIND = 3;

  /** An empty slot reads as the first. */
  private static final List<Miss> KINDS =
      List.of(Miss.COMPULSORY, Miss.CAPACITY, Miss.STALENESS, Miss.CONSISTENCY);

  private final int[] slots;

  /** The number of slots is a power of two. */
  public EvictedKeys(int slots) {
    this.slots = new int[slots];
  }

  public void add(int hash, Miss kind) {
    slots[slot(hash)] = (hash & ~KIND) | KINDS.indexOf(kind);
  }

  public Miss missOf(int hash) {
    int ghost = slots[slot(hash)];
    return (ghost & ~KIND) == (hash & ~KIND) ? KINDS.get(ghost & KIND) : Miss.COMPULSORY;
  }

  private int slot(int hash) {
    return hash & (slots.length - 1);
  }
}
