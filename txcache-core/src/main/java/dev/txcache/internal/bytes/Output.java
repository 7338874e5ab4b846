package dev.txcache.internal.bytes;

import java.util.Arrays;

/** A growing array of bytes. Not thread-safe. */
public final class Output {
  private byte[] bytes = new byte[64];
  private int length;

  public int length() {
    return length;
  }

  /** Discards everything after the first {@code earlier} bytes. */
  public void rewind(int earlier) {
    length = earlier;
  }

  public Output octet(int octet) {
    reserve(1);
    bytes[length++] = (byte) octet;
    return this;
  }

  /** Writes the low {@code count} bytes of the number, big-endian. */
  public Output fixed(long number, int count) {
    for (int i = count - 1; i >= 0; i--) {
      octet((int) (number >>> (8 * i)));
    }
    return this;
  }

  /** Writes seven bits per byte, lowest first. A set high bit means that more bytes follow. */
  public Output varint(long number) {
    long rest = number;
    for (; (rest & ~0x7FL) != 0; rest >>>= 7) {
      octet((int) rest | 0x80);
    }
    return octet((int) rest);
  }

  public Output raw(byte[] more) {
    reserve(more.length);
    System.arraycopy(more, 0, bytes, length, more.length);
    length += more.length;
    return this;
  }

  public Output sized(byte[] more) {
    return varint(more.length).raw(more);
  }

  /** Writes UTF-16 units, because UTF-8 would encode all unpaired surrogates alike. */
  public Output text(String text) {
    varint(text.length());
    for (int i = 0; i < text.length(); i++) {
      varint(text.charAt(i));
    }
    return this;
  }

  public byte[] toArray() {
    return Arrays.copyOf(bytes, length);
  }

  private void reserve(int more) {
    if (bytes.length - length < more) {
      bytes = Arrays.copyOf(bytes, Math.max(2 * bytes.length, length + more));
    }
  }
}
