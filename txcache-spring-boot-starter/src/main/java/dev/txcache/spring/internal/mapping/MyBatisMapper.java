package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import java.util.List;
import org.apache.ibatis.session.SqlSessionFactory;
import org.jspecify.annotations.Nullable;
import org.mybatis.spring.SqlSessionHolder;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.transaction.support.TransactionSynchronizationManager;

/** Empties the session's own cache before a miss, so that every select of it runs. */
record MyBatisMapper(SqlSessionFactory factory) implements Mapper {
  static List<MyBatisMapper> in(ListableBeanFactory beans) {
    return beans.getBeanProvider(SqlSessionFactory.class).stream().map(MyBatisMapper::new).toList();
  }

  @Override
  public @Nullable String obstacle() {
    return factory.getConfiguration().isCacheEnabled()
            && !factory.getConfiguration().getCacheNames().isEmpty()
        ? "may use MyBatis's second-level cache, which hides reads"
        : null;
  }

  @Override
  public @Nullable Object isolate(Mapper.Miss miss, @Nullable Object scope, Body<Throwable> body)
      throws Throwable {
    if (TransactionSynchronizationManager.getResource(factory) instanceof SqlSessionHolder holder) {
      holder.getSqlSession().clearCache();
    }
    return body.run();
  }
}
