package dev.txcache.internal.source;

import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** What a statement depends on: either its tags, or the reason why it has none. */
public sealed interface ReadSet {
  /**
   * Any write that changes the statement's result matches one of these tags.
   *
   * @param tags pairs of a tag and a mask, which nobody modifies
   * @param settings the name and value of each custom setting that it read
   * @param needsMaxAge how it read the clock or random numbers, if it did
   */
  @SuppressWarnings("ArrayRecordComponent")
  record Tagged(
      long[] tags, List<Map.Entry<String, String>> settings, @Nullable Explanation needsMaxAge)
      implements ReadSet {}

  /**
   * Its result must not be cached. After three reasons it can be worth running again: {@link
   * Reason#DDL}, at a new pin; {@link Reason#WRITES}, outside any; and {@link Reason#TYPE_LOOKUP}.
   */
  record Uncacheable(Explanation why) implements ReadSet {}

  default boolean isUncacheableFor(Reason reason) {
    return this instanceof Uncacheable uncacheable && uncacheable.why().reason() == reason;
  }
}
