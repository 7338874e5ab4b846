package dev.txcache.failover.spring;

import static java.util.Objects.requireNonNull;

import dev.txcache.failover.Instance;
import java.sql.Connection;
import java.sql.SQLException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import javax.sql.DataSource;
import org.springframework.jdbc.datasource.ConnectionHolder;
import org.springframework.transaction.UnexpectedRollbackException;
import org.springframework.transaction.annotation.Isolation;
import org.springframework.transaction.support.TransactionSynchronization;
import org.springframework.transaction.support.TransactionSynchronizationManager;
import org.springframework.transaction.support.TransactionSynchronizationUtils;

/**
 * Presents an instance to Spring as the thread's current transaction, which each site's transaction
 * manager then joins. It is closed when the method returns, before the commit, so it passes the
 * after-commit callbacks on to {@link Instance#onEnd}.
 */
final class SpringTransaction implements AutoCloseable {
  private static final class Holder extends ConnectionHolder {
    Holder(Connection connection) {
      super(connection, true);
      setSynchronizedWithTransaction(true);
    }
  }

  private final Instance instance;
  private final ExactlyOnceMethod method;
  private final Map<DataSource, Holder> holders = new HashMap<>();
  private final List<EnlistedResource> resources = new ArrayList<>();

  SpringTransaction(Instance instance, ExactlyOnceMethod method) {
    this.instance = instance;
    this.method = method;
    TransactionSynchronizationManager.initSynchronization();
    TransactionSynchronizationManager.setActualTransactionActive(true);
    TransactionSynchronizationManager.setCurrentTransactionName(method.method().getName());
  }

  void bind(SiteDataSources sites, List<EnlistedResource.Factory> factories) throws SQLException {
    Isolation isolation = method.annotation().isolation();
    for (String site : method.resolveSites(sites)) {
      DataSource source = requireNonNull(sites.byName().get(site));
      Connection connection = instance.connection(site);
      if (isolation != Isolation.DEFAULT) {
        connection.setTransactionIsolation(isolation.value());
        TransactionSynchronizationManager.setCurrentTransactionIsolationLevel(isolation.value());
      }
      Holder holder = new Holder(connection);
      TransactionSynchronizationManager.bindResource(source, holder);
      holders.put(source, holder);
      for (EnlistedResource.Factory factory : factories) {
        EnlistedResource resource = factory.bind(source, connection, method.handler() != null);
        if (resource != null) {
          resources.add(resource);
          instance.onEnd(ending -> resource.onEnd(ending == Instance.Ending.COMMITTED));
        }
      }
    }
  }

  void beforeCommit() {
    checkNotRollbackOnly();
    TransactionSynchronizationUtils.triggerBeforeCommit(false);
    resources.forEach(EnlistedResource::flush);
    checkNotRollbackOnly();
  }

  private void checkNotRollbackOnly() {
    if (holders.values().stream().anyMatch(Holder::isRollbackOnly)
        || resources.stream().anyMatch(EnlistedResource::isRollbackOnly)) {
      throw new UnexpectedRollbackException(
          "The request was rolled back, because a method inside it marked the transaction rollback-only.");
    }
  }

  @Override
  public void close() {
    try {
      TransactionSynchronizationUtils.triggerBeforeCompletion();
      List<TransactionSynchronization> callbacks =
          TransactionSynchronizationManager.getSynchronizations();
      instance.onEnd(
          ending ->
              TransactionSynchronizationUtils.invokeAfterCommit(
                  ending == Instance.Ending.COMMITTED ? callbacks : List.of()));
      instance.onEnd(
          ending ->
              TransactionSynchronizationUtils.invokeAfterCompletion(callbacks, status(ending)));
    } finally {
      TransactionSynchronizationManager.clear();
      resources.forEach(EnlistedResource::unbind);
      holders.keySet().forEach(TransactionSynchronizationManager::unbindResource);
    }
  }

  private static int status(Instance.Ending ending) {
    return switch (ending) {
      case COMMITTED -> TransactionSynchronization.STATUS_COMMITTED;
      case ROLLED_BACK -> TransactionSynchronization.STATUS_ROLLED_BACK;
      case UNKNOWN -> TransactionSynchronization.STATUS_UNKNOWN;
    };
  }
}
