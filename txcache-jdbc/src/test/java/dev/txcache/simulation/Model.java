package dev.txcache.simulation;

import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * The simple model: a table of cells, and every state that it has had. A cell holds the number of
 * the commit that last wrote it, and state n is the table after commit n.
 */
final class Model {
  static final int ROWS = 12;
  static final int COLUMNS = 2;
  static final int CELLS = ROWS * COLUMNS;

  private final List<TreeSet<Integer>> writes =
      Stream.generate(() -> new TreeSet<>(List.of(0))).limit(CELLS).toList();
  private final TreeMap<Long, Integer> stateSince = new TreeMap<>(Map.of(Long.MIN_VALUE, 0));
  private int present;

  int commit(int[] cells, long nowNanos) {
    present++;
    for (int cell : cells) {
      writes.get(cell).add(present);
    }
    stateSince.put(nowNanos, present);
    return present;
  }

  int present() {
    return present;
  }

  int stateBefore(long nanos) {
    return stateSince.lowerEntry(nanos).getValue();
  }

  int read(int cell, int state) {
    return writes.get(cell).floor(state);
  }

  /** Returns the last state in which the cell has this value. */
  int lastStateWith(int cell, int value) {
    Integer next = writes.get(cell).higher(value);
    return next == null ? present : next - 1;
  }
}
