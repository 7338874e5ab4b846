package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.Engine;
import dev.txcache.spring.internal.source.DataSourceRegistry;
import dev.txcache.spring.internal.source.DataSourceRegistry.WrappedDataSource;
import java.util.ArrayList;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/**
 * Carries out puts and evictions, at once or when the thread's transaction commits. Until then only
 * that transaction sees them. Thread-safe.
 */
final class CacheWrites {
  /**
   * One put or eviction.
   *
   * @param changes what it publishes, in each database that may have entries
   * @param ends says which of this process's puts it ends
   * @param end removes those from the store
   * @param put what it leaves in their place, if anything
   * @param store stores that
   */
  @SuppressWarnings("ArrayRecordComponent") // nobody modifies changes
  record Write(
      long[] changes,
      Predicate<PutValue.Slot> ends,
      Runnable end,
      @Nullable PutValue put,
      Runnable store) {
    static Write eviction(long[] changes, Predicate<PutValue.Slot> ends, Runnable end) {
      return new Write(changes, ends, end, null, () -> {});
    }
  }

  private final DataSourceRegistry sources;

  CacheWrites(DataSourceRegistry sources) {
    this.sources = sources;
  }

  /** Makes the write when the thread's transaction commits, or else now. */
  void atCommit(Write write) {
    if (!TransactionSynchronizationManager.isActualTransactionActive()) {
      // A connection's transaction that Spring has suspended, or does not know, may roll back. If
      // it commits, what others have loaded meanwhile must end too.
      evictAtCommit(write);
      now(write);
    } else if (!TransactionSynchronizationManager.isSynchronizationActive()) {
      // Its transaction has ended, and is running the last callbacks.
      now(write);
    } else {
      Pending pending = pending();
      if (pending == null) {
        pending = new Pending();
        TransactionSynchronizationManager.registerSynchronization(pending);
      }
      pending.writes.add(new Deferred(write, evictAtCommit(write)));
    }
  }

  /** Makes the write whatever becomes of the thread's transaction. */
  void now(Write write) {
    Pending pending = pending();
    if (pending != null) {
      pending.cancelPuts(write.ends);
    }
    sources.all().forEach(source -> publish(source.engine(), write));
    apply(write);
  }

  boolean hasUncommitted() {
    return pending() != null;
  }

  /** Returns the last write to a slot that the thread's transaction has yet to commit. */
  @Nullable Write uncommitted(PutValue.Slot slot) {
    Pending pending = pending();
    List<Deferred> writes = pending == null ? List.of() : pending.writes;
    for (int i = writes.size() - 1; i >= 0; i--) {
      Write write = writes.get(i).write;
      if (write.ends.test(slot)) {
        return write;
      }
    }
    return null;
  }

  /** Queues the eviction in each engine that has an open transaction. Returns the other engines. */
  private List<Engine> evictAtCommit(Write write) {
    List<Engine> others = new ArrayList<>();
    for (WrappedDataSource source : sources.all()) {
      if (source.engine().seesTransaction()) {
        source.engine().evict(write.changes, false);
      } else {
        others.add(source.engine());
      }
    }
    return others;
  }

  private static void publish(Engine engine, Write write) {
    // This waits for a feed's first connection. Sent later, it would end what is stored meanwhile.
    engine.feed().awaitEra();
    engine.evict(write.changes, true);
  }

  private static void apply(Write write) {
    (write.put == null ? write.end : write.store).run();
  }

  private @Nullable Pending pending() {
    if (TransactionSynchronizationManager.isSynchronizationActive()) {
      for (Object each : TransactionSynchronizationManager.getSynchronizations()) {
        if (each instanceof Pending pending && pending.owner() == this) {
          return pending;
        }
      }
    }
    return null;
  }

  /**
   * @param untold the engines that have no part in the transaction, and hear of the write after it
   */
  private record Deferred(Write write, List<Engine> enginesOutside) {}

  /** One transaction's writes, in order. */
  private final class Pending implements TransactionSynchronization {
    private final List<Deferred> writes = new ArrayList<>();
    private final IdentityHashMap<Object, Integer> savepoints = new IdentityHashMap<>();

    CacheWrites owner() {
      return CacheWrites.this;
    }

    void cancelPuts(Predicate<PutValue.Slot> isEnded) {
      writes.replaceAll(
          each ->
              each.write.put != null && isEnded.test(each.write.put.slot)
                  ? new Deferred(
                      Write.eviction(each.write.changes, each.write.ends, each.write.end),
                      each.enginesOutside)
                  : each);
    }

    @Override
    public void savepoint(Object savepoint) {
      savepoints.put(savepoint, writes.size());
    }

    /** A savepoint that it has not heard of is older than all its writes. */
    @Override
    public void savepointRollback(Object savepoint) {
      int kept = Math.min(savepoints.getOrDefault(savepoint, 0), writes.size());
      writes.subList(kept, writes.size()).clear();
    }

    /** Unlike afterCommit, this is called even if it is registered from within that. */
    @Override
    public void afterCompletion(int status) {
      if (status == STATUS_ROLLED_BACK) {
        return;
      }
      if (status == STATUS_UNKNOWN) {
        cancelPuts(slot -> true);
      }
      for (Deferred each : writes) {
        each.enginesOutside.forEach(engine -> publish(engine, each.write));
        apply(each.write);
      }
    }
  }
}
