package dev.txcache.internal.share;

import dev.txcache.internal.bytes.Input;
import dev.txcache.internal.bytes.MalformedException;
import dev.txcache.internal.bytes.Output;
import dev.txcache.internal.log.ChangeLog;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;

/**
 * Reads and writes a <em>version</em>: an entry serialized as one array, the same in a server's
 * memory, on the wire, in Redis and in a saved file. See txcache-server/PROTOCOL.md.
 *
 * <p>The array holds the span, the first pin, the tags and the value. The span is the last valid
 * pin minus the first, with the sign bit set once the interval is closed. Only the span ever
 * changes. It is one aligned word, so racing updates each leave a correct interval.
 */
public final class Version {
  public static final int MAX_BYTES = 1 << 20;
  public static final int SPAN_BYTES = 4;

  private static final int CLOSED = Integer.MIN_VALUE;
  private static final int MAX_SPAN = Integer.MAX_VALUE;
  private static final long MAX_PIN = 1L << 62;
  private static final VarHandle SPAN =
      MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

  private Version() {}

  /** Returns a buffer with the span, first pin and tags, to which the caller appends the value. */
  public static Output begin(long from, long through, long[] tags) {
    long first = Math.max(from, through - MAX_SPAN / 2);
    Output out = new Output().fixed(through - first, SPAN_BYTES).varint(first);
    PackedTags.write(tags, out);
    return out;
  }

  /** Validates and returns bytes from outside the process. Throws if they are malformed. */
  public static byte[] checked(byte[] version) {
    long from = from(version);
    if (version.length > MAX_BYTES || from < 0 || from > MAX_PIN) {
      throw new MalformedException("an entry is too large, or its pin is out of range");
    }
    valueAt(version);
    return version;
  }

  public static int span(byte[] version) {
    return (int) SPAN.get(version, 0);
  }

  public static long from(byte[] version) {
    return new Input(version, SPAN_BYTES).varint();
  }

  public static long through(byte[] version) {
    return from(version) + (span(version) & MAX_SPAN);
  }

  /** Returns whether the interval is known to have ended, or can no longer be checked. */
  public static boolean isClosed(byte[] version) {
    return span(version) < 0;
  }

  public static long[] tags(byte[] version) {
    return PackedTags.read(new Input(version, tagsAt(version)));
  }

  public static int tagsAt(byte[] version) {
    Input in = new Input(version, SPAN_BYTES);
    in.varint();
    return in.position();
  }

  public static int valueAt(byte[] version) {
    Input in = new Input(version, tagsAt(version));
    PackedTags.read(in);
    return in.position();
  }

  /** Extends the interval to the log's head or closes it, unless it is ahead of the log. */
  public static void advance(byte[] version, ChangeLog log) {
    int span = span(version);
    Input in = new Input(version, SPAN_BYTES);
    long from = in.varint();
    long head = log.head();
    if (span >= 0 && from + span < head) {
      long valid =
          Math.min(log.validThrough(PackedTags.read(in), from + span, head), from + MAX_SPAN);
      SPAN.set(version, 0, (int) (valid - from) | (valid < head ? CLOSED : 0));
    }
  }
}
