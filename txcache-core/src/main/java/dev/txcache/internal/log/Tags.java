package dev.txcache.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The kinds of tag, and the tags of named caches. See pg-patches/txcache/PROTOCOL.md.
 *
 * <p>A tag's low bits give its kind, in the same way for every source. The meaning of its other
 * bits and of its mask is its source's own.
 */
public final class Tags {
  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  // Masks of a named cache's tag. The second matches only reads that have been coarsened.
  private static final long ALL_KEYS = 1;
  private static final long SOME_KEY = 2;

  /** Bits 3 to 7 of a tag that ends in 001 are its class. Those below this one are a table's. */
  private static final int FIRST_OBJECT_CLASS = 3;

  private static final int FUNCTION_CLASS = FIRST_OBJECT_CLASS;

  /**
   * Marks a result whose method may have changed an entity that was never flushed. In a read/write
   * transaction that would be a write. It is of a class that no source uses, and never changes.
   */
  @SuppressWarnings("MutablePublicArray") // nobody modifies tags
  public static final long[] UNFLUSHED = {31 << 3 | 1, 1};

  private Tags() {}

  /** Returns whether any of these tag and mask pairs belongs to a table or a named cache. */
  public static boolean namesData(long[] tags) {
    for (int i = 0; i < tags.length; i += 2) {
      if (!isOfDefinition(tags[i])) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether two arrays of pairs have a tag in common, whatever its masks. */
  public static boolean shareAny(long[] some, long[] others) {
    for (int i = 0; i < some.length; i += 2) {
      for (int j = 0; j < others.length; j += 2) {
        if (some[i] == others[j]) {
          return true;
        }
      }
    }
    return false;
  }

  /** Returns whether it names a definition that is no table's, such as a function or a role. */
  public static boolean isOfDefinition(long tag) {
    return (tag & 7) == 1 && (tag & 0xFF) >>> 3 >= FIRST_OBJECT_CLASS;
  }

  /** Returns whether any of these pairs names a function that is not built in. */
  public static boolean namesFunction(long[] tags) {
    for (int i = 0; i < tags.length; i += 2) {
      if ((tags[i] & 0xFF) == (FUNCTION_CLASS << 3 | 1)) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether, with a full mask, it can stand in for every finer tag of its kind. */
  static boolean isWhole(long tag) {
    return (tag & 3) == 1;
  }

  /** Returns whether it names a cache or a key in one, which only an eviction changes. */
  public static boolean isOfCache(long tag) {
    return (tag & 6) == 4;
  }

  /** Returns those of the pairs that only an eviction changes. */
  public static long[] ofCaches(long[] tags) {
    return select(tags, true);
  }

  /** Returns those of the pairs that a write or DDL changes. */
  public static long[] ofDatabase(long[] tags) {
    return select(tags, false);
  }

  private static long[] select(long[] tags, boolean ofCaches) {
    long[] selected = new long[tags.length];
    int length = 0;
    for (int i = 0; i < tags.length; i += 2) {
      if (isOfCache(tags[i]) == ofCaches) {
        selected[length++] = tags[i];
        selected[length++] = tags[i + 1];
      }
    }
    return Arrays.copyOf(selected, length);
  }

  /**
   * Returns what a tag is forgotten with: the values of one table are a group, and so are the keys
   * of all named caches. Tags of other kinds are few, and each is a group by itself.
   */
  static long groupOf(long tag) {
    if ((tag & 3) == 3) {
      return tag & (0xFFFFL << 48 | 3);
    }
    return (tag & 7) == 4 ? 4 : tag;
  }

  static int spread(long tag) {
    return (int) (((tag ^ (tag >>> 32)) * MULTIPLIER) >>> 32);
  }

  /** Returns the tags of an entry in a named cache. Without a key, any eviction there ends it. */
  public static long[] ofEntry(String cache, byte @Nullable [] key) {
    return key == null
        ? new long[] {ofCache(cache), -1L}
        : new long[] {ofCache(cache), ALL_KEYS, ofKey(cache, key), 1};
  }

  /** Returns the changes that evict a key from a named cache, or without one, all its keys. */
  public static long[] ofEviction(String cache, byte @Nullable [] key) {
    return key == null
        ? new long[] {ofCache(cache), -1L}
        : new long[] {ofCache(cache), SOME_KEY, ofKey(cache, key), 1};
  }

  private static long ofCache(String cache) {
    return (hash(0, cache.getBytes(UTF_8)) << 3) | 5;
  }

  private static long ofKey(String cache, byte[] key) {
    return (hash(ofCache(cache), key) << 3) | 4;
  }

  private static long hash(long seed, byte[] bytes) {
    long hash = seed + bytes.length;
    for (byte octet : bytes) {
      hash = (hash ^ octet) * MULTIPLIER;
      hash ^= hash >>> 29;
    }
    return hash;
  }
}
