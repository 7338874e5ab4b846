package dev.txcache.failover;

import java.util.concurrent.atomic.LongAdder;

/** The live counters that {@link RequestStatistics} copies. Thread-safe. */
final class RequestCounters {
  final LongAdder committed = new LongAdder();
  final LongAdder replayed = new LongAdder();
  final LongAdder failed = new LongAdder();
  final LongAdder unknown = new LongAdder();
  final LongAdder inProgress = new LongAdder();
  final LongAdder conflicts = new LongAdder();
  final LongAdder expired = new LongAdder();
  final LongAdder reruns = new LongAdder();
  final LongAdder settledCommitted = new LongAdder();
  final LongAdder settledRolledBack = new LongAdder();
  volatile long abandoned;
  volatile long unreachable;
}
