package dev.txcache.internal.log;

/**
 * Collects the tags of several reads. Not thread-safe.
 *
 * <p>Everywhere else, tags are a {@code long[]} of tag and mask pairs that nobody modifies. Beyond
 * {@link #MAX_TAGS} the set becomes coarse: it keeps only each table's relation tag, with a full
 * mask, which any write to that table matches. It then grows only with the number of tables.
 */
public final class TagSet {
  public static final int MAX_TAGS = 4096;

  private static final long[] NONE = {};

  /** The first array added, until a second comes. Most frames run one query and need no table. */
  private long[] firstTags = NONE;

  /** An open-addressed table of tag and mask pairs. Zero, which no read has, marks a free slot. */
  private long[] table = NONE;

  private int count;
  private boolean isCoarse;

  public void addAll(long[] tags) {
    if (isEmpty() && tags.length <= 2 * MAX_TAGS) {
      firstTags = tags;
      return;
    }
    long[] earlier = firstTags;
    firstTags = NONE;
    insertAll(earlier);
    insertAll(tags);
  }

  public boolean isEmpty() {
    return firstTags.length == 0 && count == 0;
  }

  public long[] toArray() {
    if (count == 0) {
      return firstTags;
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
      if (count == MAX_TAGS && !isCoarse) {
        isCoarse = true;
        rehash(table.length);
      } else if (4 * count >= table.length) {
        rehash(Math.max(32, 2 * table.length));
      }
      insert(tags[i], tags[i + 1]);
    }
  }

  private void rehash(int length) {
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
    if (isCoarse && !Tags.isWhole(tag)) {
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
    table[at + 1] |= isCoarse ? -1L : mask;
  }
}
