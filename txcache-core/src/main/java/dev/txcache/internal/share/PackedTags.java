package dev.txcache.internal.share;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.log.TagSet;
import java.util.Comparator;
import java.util.stream.IntStream;

/**
 * Tags in about a third of their size. The tags of one table share its OID, and masks are mostly
 * short or repeated. The format is in txcache-server/PROTOCOL.md.
 */
final class PackedTags {
  private static final int WHOLE = 0;
  private static final int NEW_TABLE = 1;
  private static final int SAME_TABLE = 2;
  private static final int VALUE_IN_TABLE = 3;
  private static final int FORM = 3;
  private static final int SAME_MASK = 4;
  private static final int FULL_MASK = 8;
  private static final long LOW_HALF = 0xFFFF_FFFFL;

  private PackedTags() {}

  static void write(long[] tags, Output out) {
    int[] order =
        IntStream.range(0, tags.length / 2)
            .boxed()
            .sorted(Comparator.comparingLong(i -> orderOf(tags[2 * i])))
            .mapToInt(i -> 2 * i)
            .toArray();
    out.varint(order.length);
    long table = 0;
    long lastMask = 0;
    for (int at : order) {
      long tag = tags[at];
      long mask = tags[at + 1];
      int flags = mask == lastMask ? SAME_MASK : mask == -1 ? FULL_MASK : 0;
      if (tag >>> 32 == table) {
        out.octet(SAME_TABLE | flags).varint(tag & LOW_HALF);
      } else if (tag >>> 48 == (table & 0xFFFF) && (tag & 3) == 3) {
        out.octet(VALUE_IN_TABLE | flags).fixed(tag, 6);
      } else if ((tag & 7) == 1 || (tag & 3) == 2) {
        table = tag >>> 32;
        out.octet(NEW_TABLE | flags).varint(table).varint(tag & LOW_HALF);
      } else {
        out.octet(WHOLE | flags).fixed(tag, 8);
      }
      if (flags == 0) {
        out.varint(Long.rotateLeft(mask, 1));
      }
      lastMask = mask;
    }
  }

  /** Puts tags that may share a prefix together. Any order, and any tag, is read back whole. */
  private static long orderOf(long tag) {
    return ((tag >>> ((tag & 3) == 3 ? 48 : 32)) & 0xFFFF) << 2 | (tag & 3);
  }

  static long[] read(Input in) {
    int count = in.count();
    if (count > TagSet.MAX_TAGS) {
      throw new MalformedException("an entry has more than " + TagSet.MAX_TAGS + " tags");
    }
    long[] tags = new long[2 * count];
    long table = 0;
    long mask = 0;
    for (int at = 0; at < tags.length; at += 2) {
      int header = in.octet();
      if ((header & FORM) == NEW_TABLE) {
        table = in.varint();
      }
      tags[at] =
          switch (header & FORM) {
            case WHOLE -> in.fixed(8);
            case VALUE_IN_TABLE -> table << 48 | in.fixed(6);
            default -> table << 32 | in.varint();
          };
      mask =
          switch (header & ~FORM) {
            case 0 -> Long.rotateRight(in.varint(), 1);
            case SAME_MASK -> mask;
            case FULL_MASK -> -1;
            default -> throw new MalformedException("a tag has unknown flags");
          };
      tags[at + 1] = mask;
    }
    return tags;
  }
}
