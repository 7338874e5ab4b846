package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Explanation;
import dev.txcache.internal.reason.Reason;
import java.util.List;
import org.apache.ibatis.session.SqlSessionFactory;
import org.jspecify.annotations.Nullable;
import org.mybatis.spring.SqlSessionHolder;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Clears the session's local cache before a miss, so that each of the method's selects runs. */
record MyBatisAdapter(SqlSessionFactory factory) implements OrmAdapter {
  static List<MyBatisAdapter> in(ListableBeanFactory beans) {
    return beans.getBeanProvider(SqlSessionFactory.class).stream()
        .map(MyBatisAdapter::new)
        .toList();
  }

  @Override
  public @Nullable Explanation whyNotCached() {
    return factory.getConfiguration().isCacheEnabled()
            && !factory.getConfiguration().getCacheNames().isEmpty()
        ? Reason.SECOND_LEVEL_CACHE.with("MyBatis")
        : null;
  }

  @Override
  public @Nullable Object isolate(
      MissBody miss, @Nullable Object keyPart, ThreadState thread, Body<Throwable> body)
      throws Throwable {
    if (TransactionSynchronizationManager.getResource(factory) instanceof SqlSessionHolder holder) {
      holder.getSqlSession().clearCache();
    }
    return body.run();
  }
}
