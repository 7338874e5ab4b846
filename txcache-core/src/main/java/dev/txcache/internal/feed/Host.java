package dev.txcache.internal.feed;

import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.LongSupplier;

/**
 * What a feed takes from the process that it runs in. A simulation has several of these in one JVM.
 *
 * @param clock monotonic nanoseconds, far from either end of the range
 * @param feeds those that are running: a commit through one data source must show through every
 *     other
 * @param hasThreads if not, whoever made the feed calls {@link Feed#tend}
 */
public record Host(LongSupplier clock, List<Feed> feeds, boolean hasThreads) {
  static final List<Feed> FEEDS_OF_THIS_JVM = new CopyOnWriteArrayList<>();

  public static Host thisJvm(LongSupplier clock) {
    return new Host(clock, FEEDS_OF_THIS_JVM, true);
  }
}
