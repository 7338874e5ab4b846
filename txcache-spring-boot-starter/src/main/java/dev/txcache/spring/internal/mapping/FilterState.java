package dev.txcache.spring.internal.mapping;

import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The filters that one session has enabled. It is part of a key.
 *
 * @param arguments by the name of the filter, and then of its parameter, each in order
 */
record FilterState(Map<String, Map<String, @Nullable Object>> arguments) {
  static final List<FilterState> NO_FILTERS = List.of(new FilterState(Map.of()));

  @Nullable Map<String, @Nullable Object> of(String filter) {
    return arguments.get(filter);
  }
}
