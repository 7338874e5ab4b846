package dev.txcache.internal.call;

import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.store.Miss;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** What became of one call: a hit, a miss of some kind, or a bypass for some reason. */
public record Outcome(String function, @Nullable Miss miss, @Nullable Explanation bypass) {
  public boolean isHit() {
    return miss == null && bypass == null;
  }

  @Override
  public String toString() {
    if (miss != null) {
      return function + " had a " + miss.name().toLowerCase(Locale.ROOT) + " miss";
    }
    return function + (bypass == null ? " hit" : " was not cached, because it " + bypass.withFix());
  }
}
