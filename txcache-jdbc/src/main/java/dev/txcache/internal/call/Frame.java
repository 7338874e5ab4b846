package dev.txcache.internal.call;

import dev.txcache.internal.log.TagSet;
import dev.txcache.internal.log.Tags;
import dev.txcache.internal.store.Entry;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** One running cacheable call, collecting what its SQL and the calls inside it depend on. */
final class Frame {
  /** Only its first reads are shown to those who would wait for it; copying costs. */
  private static final int PUBLISHED_READS = 16;

  final @Nullable Frame parent;
  final ReadTransaction transaction;
  final CachedFunction callee;

  /** What the application has declared of the caller. */
  final Map<String, String> tenant;

  /**
   * Where consistency is ignored, the last pin at which all the hits inside it are known to hold.
   */
  long hitsValidThrough = Long.MAX_VALUE;

  private final Body<?> body;
  private final @Nullable CallKeys keys;
  private final long scope;
  private final Loads.@Nullable Load load;
  private final TagSet tags = new TagSet();
  private int reads;
  private boolean hasReadCaller;
  private long expiresAtNanos = Entry.NEVER;
  private @Nullable String obstacle;

  /** An obstacle that a maximum age excuses. */
  private @Nullable String variation;

  Frame(Call<?> call, @Nullable Frame parent, Loads.@Nullable Load load) {
    this.parent = parent;
    this.transaction = call.transaction;
    this.callee = call.callee;
    this.tenant = call.tenant;
    this.body = call.body;
    this.keys = call.keys;
    this.scope = call.scope;
    this.load = load;
    if (callee.maxAgeNanos > 0) {
      expiresAtNanos = callee.engine.feed().now() + callee.maxAgeNanos;
    }
  }

  void add(ReadTransaction reader, long readScope, long[] more, long moreExpireAtNanos) {
    body.onRead();
    if (reader != transaction) {
      markUncacheable("reads in another transaction or data source");
    } else if (readScope != scope) {
      markUncacheable("reads under another role, search path or setting than it began with");
    } else if (obstacle == null) {
      tags.addAll(more);
      expiresAtNanos = Math.min(expiresAtNanos, moreExpireAtNanos);
      if (++reads <= PUBLISHED_READS && load != null) {
        load.publish(transaction.newestPin(), tags.toArray());
      }
    }
  }

  /** The first reason stands. */
  void markUncacheable(String reason) {
    if (obstacle == null) {
      obstacle = reason;
      if (load != null) {
        load.fail();
      }
    }
  }

  void onCallerRead(ThreadState thread) {
    if (keys == null || obstacle != null) {
      return;
    }
    String problem = keys.identify(thread);
    if (problem != null) {
      markUncacheable(problem);
      return;
    }
    hasReadCaller = true;
    callee.readsCaller = true;
    if (load != null && keys.isCommon(load.key())) {
      // Its waiters go on to their own keys.
      load.finish();
    }
  }

  boolean hasReadCaller() {
    return hasReadCaller;
  }

  void requireMaxAge(String reason) {
    if (variation == null && callee.maxAgeNanos == 0) {
      variation = reason;
    }
  }

  boolean hasRead() {
    return reads > 0;
  }

  /** Ends the frame, and passes what it has learned outwards. */
  void finish(long[] evictionTags) {
    boolean depends = Tags.namesData(tags.toArray()) || expiresAtNanos != Entry.NEVER;
    if (depends) {
      tags.addAll(evictionTags);
    }
    if (parent != null && obstacle != null) {
      parent.markUncacheable(obstacle);
    } else if (parent != null) {
      parent.hitsValidThrough = Math.min(parent.hitsValidThrough, hitsValidThrough);
      if (variation != null) {
        parent.requireMaxAge(variation);
      }
      if (depends || !tags.isEmpty()) {
        parent.add(transaction, scope, tags(), expiresAtNanos);
      }
    }
    if (variation != null || !depends) {
      markUncacheable(variation == null ? Reasons.READS_NOTHING : variation);
    }
  }

  /** Returns why its result cannot be stored, once it has finished. */
  @Nullable String obstacle() {
    return obstacle;
  }

  long[] tags() {
    return tags.toArray();
  }

  long expiresAtNanos() {
    return expiresAtNanos;
  }
}
