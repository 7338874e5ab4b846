package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** What Spring knows of the thread's transaction that its connections do not show. */
final class SpringTransactions {
  private SpringTransactions() {}

  /** Returns why a call must run uncached, or null if the engine can judge. */
  static @Nullable Explanation obstacle(CallSite site, CachedFunction function) {
    boolean active = TransactionSynchronizationManager.isActualTransactionActive();
    if (active && !TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return Reason.READ_WRITE;
    }
    if (active && ThreadState.current().engineInTransaction() == null) {
      return Reason.OTHER_TRANSACTION;
    }
    if (!active
        && TransactionSynchronizationManager.isSynchronizationActive()
        && function.engine().seesTransaction()) {
      return Reason.SUSPENDED;
    }
    if (site.transaction != null && beginsReadWrite(site.transaction, active)) {
      function.logOnce(Reason.TRANSACTIONAL_METHOD);
      return Reason.TRANSACTIONAL_METHOD;
    }
    return null;
  }

  private static boolean beginsReadWrite(TransactionDefinition definition, boolean active) {
    boolean begins =
        switch (definition.getPropagationBehavior()) {
          case TransactionDefinition.PROPAGATION_REQUIRES_NEW -> true;
          case TransactionDefinition.PROPAGATION_REQUIRED,
              TransactionDefinition.PROPAGATION_NESTED,
              TransactionDefinition.PROPAGATION_MANDATORY ->
              !active;
          default -> false;
        };
    return begins
        && (!definition.isReadOnly()
            || definition.getIsolationLevel() == TransactionDefinition.ISOLATION_SERIALIZABLE);
  }
}
