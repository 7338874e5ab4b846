package dev.txcache.internal.call;

import dev.txcache.internal.log.ChangeLog;
import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.log.Tags;
import java.util.ArrayList;
import java.util.List;

/** What a transaction has read, to tell at which later pins it all still holds. Not thread-safe. */
final class ReadHistory {
  private static final int MAX_UNMERGED = 512;

  private final List<long[]> reads = new ArrayList<>();
  private boolean hasUntagged;
  private int openCursors;

  void add(long[] tags) {
    if (reads.size() == MAX_UNMERGED) {
      TagSet merged = new TagSet();
      reads.forEach(merged::addAll);
      reads.clear();
      reads.add(merged.toArray());
    }
    reads.add(tags);
  }

  void addUntagged() {
    hasUntagged = true;
  }

  /** An open cursor keeps its snapshot, and has yet to say all that it reads. */
  void countCursors(int more) {
    openCursors += more;
  }

  void clear() {
    reads.clear();
    hasUntagged = false;
  }

  boolean isEmpty() {
    return reads.isEmpty();
  }

  /** Returns whether the tags cover all that was read. */
  boolean isComplete() {
    return !hasUntagged && openCursors == 0;
  }

  /** Returns the last pin, up to the limit, at which all that was read at the given pin holds. */
  long validThrough(ChangeLog log, long pin, long limit) {
    long last = limit;
    for (long[] tags : reads) {
      last = log.validThrough(tags, pin, last);
    }
    return last;
  }

  /** Like {@link #validThrough}, but ignores evictions, which change nothing in the database. */
  long unchangedThrough(ChangeLog log, long pin, long limit) {
    long last = limit;
    for (long[] tags : reads) {
      last = log.validThrough(Tags.ofDatabase(tags), pin, last);
    }
    return last;
  }
}
