package dev.txcache.internal.log;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** What a client can read from a tag, and the tags that it makes itself. See docs/protocol.md. */
public final class Tags {
  /** The mask bit of reads that inserts and deletes invalidate. The others stand for columns. */
  public static final int ROWS_BIT = 63;

  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  // Masks of a named cache's tag. The second matches only reads that have been coarsened.
  private static final long ALL_KEYS = 1;
  private static final long SOME_KEY = 2;

  /** Bits 3 to 7 of a tag that ends in 001 are its class. Those below this one are a table's. */
  private static final int FIRST_OBJECT_CLASS = 3;

  private Tags() {}

  /** Returns whether any of these tag and mask pairs belongs to a table or a named cache. */
  public static boolean namesData(long[] tags) {
    for (int i = 0; i < tags.length; i += 2) {
      if (!isObject(tags[i])) {
        return true;
      }
    }
    return false;
  }

  /** Returns whether it names a definition that is no table's, such as a function or a role. */
  private static boolean isObject(long tag) {
    return (tag & 7) == 1 && (tag & 0xFF) >>> 3 >= FIRST_OBJECT_CLASS;
  }

  /** Returns whether, with a full mask, it can stand in for every finer tag of its kind. */
  static boolean isWhole(long tag) {
    return (tag & 3) == 1;
  }

  /** Returns whether it names a cache or a key in one, which only an eviction changes. */
  public static boolean isOfCache(long tag) {
    return (tag & 6) == 4;
  }

  static int spread(long tag) {
    return (int) (((tag ^ (tag >>> 32)) * MULTIPLIER) >>> 32);
  }

  /** Returns whether it names a table and the columns, if any, that a read looked rows up by. */
  public static boolean isKey(long tag) {
    return (tag & 3) == 2;
  }

  /** Returns the table's OID, of a key's tag. */
  public static long relation(long tag) {
    return tag >>> 32;
  }

  /** Returns the column numbers, of a key's tag. */
  public static int[] keyColumns(long tag) {
    return IntStream.of(2, 12, 22)
        .map(at -> (int) (tag >>> at) & 1023)
        .filter(n -> n > 0)
        .toArray();
  }

  /** Returns the low 16 bits of the OID of the table that it belongs to, or -1 if there is none. */
  public static int shortRelation(long tag) {
    if ((tag & 3) == 0 || (tag & 7) == 5 || isObject(tag)) {
      return -1;
    }
    return (int) (tag >>> ((tag & 3) == 3 ? 48 : 32)) & 0xFFFF;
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
