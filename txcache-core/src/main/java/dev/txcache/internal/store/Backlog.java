package dev.txcache.internal.store;

/**
 * Counts the bytes in one queue to the shared tier, against its own bound and that of all such
 * queues. Thread-safe.
 */
public final class Backlog implements AutoCloseable {
  private final HeapBudget budget;
  private final long maxBytes;
  private long queued;
  private boolean isClosed;

  public Backlog(HeapBudget budget, long maxBytes) {
    this.budget = budget;
    this.maxBytes = maxBytes;
  }

  /** Returns false if there is no room. An empty queue is held only to the common bound. */
  public synchronized boolean tryAcquire(long bytes) {
    if (isClosed || (queued > 0 && queued + bytes > maxBytes) || !budget.tryQueue(bytes)) {
      return false;
    }
    queued += bytes;
    return true;
  }

  public synchronized void release(long bytes) {
    if (!isClosed) {
      queued -= bytes;
      budget.dequeue(bytes);
    }
  }

  /** Releases all that is still counted, since nobody will send it. */
  @Override
  public synchronized void close() {
    release(queued);
    isClosed = true;
  }
}
