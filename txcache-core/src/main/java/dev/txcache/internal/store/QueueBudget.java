package dev.txcache.internal.store;

/**
 * Counts the bytes in one queue to the shared tier, against the queue's own limit and the limit
 * that {@link HeapBudget} sets for all queues together. Thread-safe.
 */
public final class QueueBudget implements AutoCloseable {
  private final HeapBudget budget;
  private final long maxBytes;
  private long queued;
  private boolean isClosed;

  public QueueBudget(HeapBudget budget, long maxBytes) {
    this.budget = budget;
    this.maxBytes = maxBytes;
  }

  /** Reserves the bytes, or returns false if they do not fit. If empty, ignores its own limit. */
  public synchronized boolean tryAcquire(long bytes) {
    if (isClosed || (queued > 0 && queued + bytes > maxBytes) || !budget.tryReserveQueued(bytes)) {
      return false;
    }
    queued += bytes;
    return true;
  }

  public synchronized void release(long bytes) {
    if (!isClosed) {
      queued -= bytes;
      budget.releaseQueued(bytes);
    }
  }

  /** Releases all reserved bytes, since a closed queue will never send them. */
  @Override
  public synchronized void close() {
    release(queued);
    isClosed = true;
  }
}
