package dev.txcache.internal.log;

/**
 * Collects the tags of several reads. Not thread-safe.
 *
 * <p>Everywhere else, tags are a {@code long[]} of tag and mask pairs that nobody modifies. Past
 * {@link #MAX_TAGS} the set keeps only each table's relation tag, with a full mask, which any write
 * to that table matches. So it grows with the number of tables at most.
 */
public final class TagSet {
  public static final int MAX_TAGS = 4096;

  private static final long[] NONE = {};

  /** The only tags so far. Most frames run one statement, and never build a table. */
  private long[] only = NONE;

  /** Open addressing over pairs. A read never has the tag zero. */
  private long[] table = NONE;

  private int count;
  private boolean coarse;

  public void addAll(long[] tags) {
    if (isEmpty() && tags.length <= 2 * MAX_TAGS) {
      only = tags;
      return;
    }
    long[] earlier = only;
    only = NONE;
    insertAll(earlier);
    insertAll(tags);
  }

  public boolean isEmpty() {
    return only.length == 0 && count == 0;
  }

  public long[] toArray() {
    if (count == 0) {
      return only;
    }
    long[] tags = new long[2 * count];
    int length = 0;
    for (int i = 0; i < table.length; i += 2) {
      if (table[i] != 0) {
        tags[length++] = table[i];
        tags[length++] = table[i + 1];
      }
    }
    return tags;
  }

  private void insertAll(long[] tags) {
    for (int i = 0; i < tags.length; i += 2) {
      if (tags[i] == 0) {
        continue;
      }
      if (count == MAX_TAGS && !coarse) {
        coarse = true;
        rebuild(table.length);
      } else if (4 * count >= table.length) {
        rebuild(Math.max(32, 2 * table.length));
      }
      insert(tags[i], tags[i + 1]);
    }
  }

  private void rebuild(int length) {
    long[] old = table;
    table = new long[length];
    count = 0;
    for (int i = 0; i < old.length; i += 2) {
      if (old[i] != 0) {
        insert(old[i], old[i + 1]);
      }
    }
  }

  private void insert(long tag, long mask) {
    if (coarse && !Tags.isWhole(tag)) {
      return;
    }
    int at = Tags.spread(tag) & (table.length - 2);
    while (table[at] != 0 && table[at] != tag) {
      at = (at + 2) & (table.length - 2);
    }
    if (table[at] == 0) {
      table[at] = tag;
      count++;
    }
    table[at + 1] |= coarse ? -1L : mask;
  }
}
