package dev.txcache.internal.share;

import java.nio.ByteBuffer;

/** A key in the shared tier: the first 160 bits of a digest. An instance takes exactly 32 bytes. */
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
