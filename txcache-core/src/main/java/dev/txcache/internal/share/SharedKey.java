package dev.txcache.internal.share;

import java.nio.ByteBuffer;

/** The first 160 bits of a digest of a key. With its header it fills 32 bytes of heap exactly. */
public record SharedKey(long high, long middle, int low) {
  public static final int BYTES = 20;

  public static SharedKey read(ByteBuffer from) {
    return new SharedKey(from.getLong(), from.getLong(), from.getInt());
  }

  public ByteBuffer writeTo(ByteBuffer to) {
    return to.putLong(high).putLong(middle).putInt(low);
  }

  @Override
  public int hashCode() {
    return (int) (((high ^ middle ^ low) * 0x9E3779B97F4A7C15L) >>> 32);
  }
}
