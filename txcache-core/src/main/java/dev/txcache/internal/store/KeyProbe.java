package dev.txcache.internal.store;

import dev.txcache.internal.value.ArgumentEncoder;
import org.jspecify.annotations.Nullable;

/**
 * Stands for a {@link Key} in a lookup, and is used again for the next, so that a hit allocates
 * nothing. It belongs to one thread.
 */
public final class KeyProbe {
  private final ArgumentEncoder arguments = new ArgumentEncoder();
  private long era;
  private long scope;
  private Key.@Nullable Owner function;
  private int hash;

  /** Returns false unless the arguments are simple. */
  boolean aim(long era, long scope, Key.Owner function, @Nullable Object[] simpleArguments) {
    if (!arguments.encodeIfSimple(simpleArguments)) {
      return false;
    }
    this.era = era;
    this.scope = scope;
    this.function = function;
    this.hash = Key.hash(era, scope, function, arguments.buffer(), arguments.length());
    return true;
  }

  /** A thread can outlive the cache, and must not keep it. */
  void clear() {
    function = null;
  }

  /** A map asks the key that is sought, so this need only work one way. */
  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Key key
        && function == key.owner()
        && era == key.era()
        && scope == key.scope()
        && hasArguments(key.arguments());
  }

  /** For so few bytes a loop is faster than {@code Arrays.equals}. */
  private boolean hasArguments(byte[] theirs) {
    byte[] own = arguments.buffer();
    int same = 0;
    while (same < theirs.length && same < arguments.length() && own[same] == theirs[same]) {
      same++;
    }
    return same == theirs.length && same == arguments.length();
  }

  @Override
  public int hashCode() {
    return hash;
  }
}
