package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.CachedFunction;
import dev.txcache.internal.call.Reasons;
import dev.txcache.internal.call.ThreadState;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** What Spring knows of the thread's transaction that its connections do not show. */
final class SpringTransactions {
  private SpringTransactions() {}

  /** Returns why a call must run uncached, or null if the engine can judge. */
  static @Nullable String obstacle(Site site, CachedFunction callee) {
    boolean active = TransactionSynchronizationManager.isActualTransactionActive();
    if (active && !TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return Reasons.READ_WRITE;
    }
    if (active && ThreadState.current().engineInTransaction() == null) {
      return "runs in a transaction that has yet to open a connection through TxCache";
    }
    if (!active
        && TransactionSynchronizationManager.isSynchronizationActive()
        && callee.engine().seesTransaction()) {
      return "runs while its transaction is suspended";
    }
    if (site.transaction != null && beginsReadWrite(site.transaction, active)) {
      String reason = "is @Transactional, and not readOnly or is SERIALIZABLE";
      callee.explain(reason);
      return reason;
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
