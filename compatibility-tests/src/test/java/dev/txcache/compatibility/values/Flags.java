package dev.txcache.compatibility.values;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.fasterxml.jackson.annotation.JsonCreator;
import java.util.BitSet;

/**
 * It has a field of the JDK's that is closed to reflection, so it cannot be copied field by field.
 */
public final class Flags {
  private final BitSet bits;

  @JsonCreator(mode = JsonCreator.Mode.DELEGATING)
  public Flags(String text) {
    bits = BitSet.valueOf(text.getBytes(UTF_8));
  }

  @Override
  public boolean equals(Object other) {
    return other instanceof Flags flags && bits.equals(flags.bits);
  }

  @Override
  public int hashCode() {
    return bits.hashCode();
  }

  @Override
  public String toString() {
    return new String(bits.toByteArray(), UTF_8);
  }
}
