package dev.txcache.internal.store;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The cache key of a call: its function, encoded arguments, era and scope. Immutable. */
public final class Key {
  /** The cached function. It is notified of each change in the bytes that its entries take. */
  public interface Owner {
    void addBytes(long bytes);
  }

  private final long era;
  private final long scope;
  private final Owner function;
  private final byte[] arguments;
  private final int hash;

  /** The function is compared by identity. Takes ownership of the encoded arguments. */
  public Key(long era, long scope, Owner function, byte[] arguments) {
    this.era = era;
    this.scope = scope;
    this.function = function;
    this.arguments = arguments;
    this.hash = hash(era, scope, function, arguments, arguments.length);
  }

  /** Mixes every byte, because {@code Arrays.hashCode} would make small numbers collide. */
  static int hash(long era, long scope, Owner function, byte[] arguments, int length) {
    long mixed = era + scope + System.identityHashCode(function);
    for (int i = 0; i < length; i++) {
      mixed = (mixed ^ arguments[i]) * 0x9E3779B97F4A7C15L;
    }
    return (int) (mixed >>> 32);
  }

  public long era() {
    return era;
  }

  public long scope() {
    return scope;
  }

  /** Returns the encoded arguments, which the caller must not modify. */
  public byte[] arguments() {
    return arguments;
  }

  public Owner owner() {
    return function;
  }

  int bytes() {
    return 56 + arguments.length;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Key key
        && hash == key.hash
        && function == key.function
        && era == key.era
        && scope == key.scope
        && Arrays.equals(arguments, key.arguments);
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
