package dev.txcache.internal.store;

/** Hashes of keys that a cache has dropped, to tell why a lookup missed. Lossy, and racy. */
public final class Ghosts {
  private static final int KIND = 3;
  private static final Miss[] KINDS = Miss.values();

  private final int[] slots;

  /** The number of slots is a power of two. */
  public Ghosts(int slots) {
    this.slots = new int[slots];
  }

  public void add(int hash, Miss kind) {
    slots[slot(hash)] = (hash & ~KIND) | kind.ordinal();
  }

  public Miss missOf(int hash) {
    int ghost = slots[slot(hash)];
    return (ghost & ~KIND) == (hash & ~KIND) ? KINDS[ghost & KIND] : Miss.COMPULSORY;
  }

  private int slot(int hash) {
    return hash & (slots.length - 1);
  }
}
