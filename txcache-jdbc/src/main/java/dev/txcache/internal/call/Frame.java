package dev.txcache.internal.call;

import dev.txcache.internal.log.TagSet;
import org.jspecify.annotations.Nullable;

/** One running cacheable call, collecting the tags of its SQL and of the calls inside it. */
final class Frame {
  /** Only its first reads are shown to those who would wait for it; copying costs. */
  private static final int PUBLISHED_READS = 16;

  final @Nullable Frame parent;
  final ReadTransaction transaction;

  private final long scope;
  private final Loads.@Nullable Load load;
  private final TagSet tags = new TagSet();
  private int reads;
  private @Nullable String obstacle;

  Frame(
      @Nullable Frame parent, ReadTransaction transaction, long scope, Loads.@Nullable Load load) {
    this.parent = parent;
    this.transaction = transaction;
    this.scope = scope;
    this.load = load;
  }

  void add(ReadTransaction reader, long readScope, long[] more) {
    if (reader != transaction) {
      spoil("reads in another transaction or data source");
    } else if (readScope != scope) {
      spoil("reads under another role, search path or setting than it began with");
    } else if (obstacle == null) {
      tags.addAll(more);
      if (load != null && ++reads <= PUBLISHED_READS) {
        load.publish(transaction.newestPin(), tags.toArray());
      }
    }
  }

  /** The first reason stands. */
  void spoil(String reason) {
    if (obstacle == null) {
      obstacle = reason;
      if (load != null) {
        load.finish();
      }
    }
  }

  @Nullable String obstacle() {
    return obstacle;
  }

  long[] tags() {
    return tags.toArray();
  }

  void passOutwards() {
    if (parent != null && obstacle != null) {
      parent.spoil(obstacle);
    } else if (parent != null && !tags.isEmpty()) {
      parent.add(transaction, scope, tags());
    }
  }
}
