package dev.txcache.spring;

import dev.txcache.internal.call.Engine;
import dev.txcache.internal.call.Reasons;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.util.ClassUtils;

/** What Spring knows of the thread's transaction that its connections do not show. */
final class SpringTransactions {
  /** Each keeps objects that a method could be given without running any SQL. */
  private static final List<Class<?>> SESSION_HOLDERS =
      Stream.of(
              "org.springframework.orm.jpa.EntityManagerHolder",
              "org.mybatis.spring.SqlSessionHolder")
          .filter(name -> ClassUtils.isPresent(name, null))
          .<Class<?>>map(name -> ClassUtils.resolveClassName(name, null))
          .toList();

  private SpringTransactions() {}

  /** Returns why a call must run uncached, or null if the engine can judge. */
  static @Nullable String obstacle(Engine engine, CachedMethod method) {
    if (holdsSession()) {
      return "runs with a JPA or MyBatis session open, which can hide reads";
    }
    boolean active = TransactionSynchronizationManager.isActualTransactionActive();
    if (active && !TransactionSynchronizationManager.isCurrentTransactionReadOnly()) {
      return Reasons.READ_WRITE;
    }
    if (active && !engine.seesTransaction()) {
      return "runs in a transaction of another data source";
    }
    if (!active
        && TransactionSynchronizationManager.isSynchronizationActive()
        && engine.seesTransaction()) {
      return "runs while its transaction is suspended";
    }
    if (method.transaction != null && beginsReadWrite(method.transaction, active)) {
      String reason = "is @Transactional, and not readOnly or is SERIALIZABLE";
      method.callee.explain(reason);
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

  private static boolean holdsSession() {
    for (int i = 0; i < SESSION_HOLDERS.size(); i++) {
      for (Object resource : TransactionSynchronizationManager.getResourceMap().values()) {
        if (SESSION_HOLDERS.get(i).isInstance(resource)) {
          return true;
        }
      }
    }
    return false;
  }
}
