package dev.txcache.internal.source;

/** The little that statistics need to know of a source's tags. Nothing else depends on it. */
public interface TagLayout {
  /** The number of a tag that belongs to no table. */
  int NO_TABLE = -1;

  /** Returns whether a user would learn from this tag which table was read, and by which key. */
  default boolean describesRead(long tag) {
    return false;
  }

  /** Returns a number that all tags of one table share. There are at most 65,536. */
  default int tableOf(long tag) {
    return NO_TABLE;
  }
}
