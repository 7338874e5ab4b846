package dev.txcache.spring.internal.mapping;

import dev.txcache.internal.call.Body;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/** A library that can answer a method from objects that it holds, so that no SQL shows the read. */
public interface Mapper {
  /** Returns the mappers that the application uses. */
  static List<Mapper> in(ListableBeanFactory beans) {
    List<Mapper> mappers = new ArrayList<>();
    if (ClassUtils.isPresent("org.springframework.orm.jpa.EntityManagerHolder", null)
        && ClassUtils.isPresent("jakarta.persistence.EntityManagerFactory", null)) {
      mappers.addAll(JpaMappers.in(beans));
    }
    if (ClassUtils.isPresent("org.mybatis.spring.SqlSessionHolder", null)) {
      mappers.addAll(MyBatisMapper.in(beans));
    }
    return mappers;
  }

  /** Returns why calls on this thread must not use the cache now, or null if they may. */
  @Nullable String obstacle();

  /** Returns what it adds to every query that separates callers, if anything. */
  default @Nullable Object tenant() {
    return null;
  }

  /** Runs a miss so that all it reads comes from SQL. */
  @Nullable Object isolate(Miss miss, @Nullable Object[] argumentsOutsideKey, Body<Throwable> body)
      throws Throwable;

  /** What a mapper may need to know of the method that it isolates. */
  interface Miss {
    /** Returns why a result cannot do without its session, or null if it can. */
    @Nullable String whyUnfit(@Nullable Object result);

    /** Returns whether the cache is only a shadow, and must not change what the caller gets. */
    boolean isShadowed();

    /** Returns why the method has had to stay in its caller's session, or null. */
    @Nullable String whyAttached();

    void stayAttached(String reason);
  }
}
