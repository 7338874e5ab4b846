package dev.txcache.internal.bytes;

import java.util.Arrays;

/** A growing array of bytes. Not thread-safe. */
public final class Output {
  private byte[] bytes = new byte[64];
  private int length;

  public int length() {
    return length;
  }

  /** Forgets all that was written after this length was reached. */
  public void rewind(int earlier) {
    length = earlier;
  }

  public Output octet(int octet) {
    reserve(1);
    bytes[length++] = (byte) octet;
    return this;
  }

  /** Writes the number's low bytes, big-endian. */
  public Output fixed(long number, int count) {
    for (int i = count - 1; i >= 0; i--) {
      octet((int) (number >>> (8 * i)));
    }
    return this;
  }

  /** Writes seven bits a byte, lowest first. */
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

  /** By UTF-16 unit, because UTF-8 would merge the unpaired surrogates. */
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
