package dev.txcache.spring.internal.cache;

import dev.txcache.internal.call.ThreadState;
import dev.txcache.internal.reason.Reason;
import java.lang.reflect.Method;
import java.util.Collection;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.concurrent.CopyOnWriteArrayList;
import javax.cache.annotation.CacheResult;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.Advisor;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.cache.jcache.interceptor.JCacheAspectSupport;
import org.springframework.cache.jcache.interceptor.JCacheOperation;
import org.springframework.cache.jcache.interceptor.JCacheOperationSource;
import org.springframework.util.ClassUtils;

/**
 * Stops the interceptors that TxCache cannot replace from storing results in its caches. TxCache
 * would not see what those results read, so nothing would invalidate them. Evictions still apply.
 */
final class OtherInterceptors {
  private final CacheSelection selection;
  private final Set<String> causes = new TreeSet<>();
  private final List<Runnable> undo = new CopyOnWriteArrayList<>();

  OtherInterceptors(CacheSelection selection) {
    this.selection = selection;
  }

  /** Restricts them, and returns which methods now run uncached, each with its fix. */
  Set<String> restrictAll(ListableBeanFactory beans) {
    Set<Object> interceptors = Collections.newSetFromMap(new IdentityHashMap<>());
    interceptors.addAll(beans.getBeansOfType(CacheAspectSupport.class, false, false).values());
    beans
        .getBeansOfType(Advisor.class, false, false)
        .values()
        .forEach(advisor -> interceptors.add(advisor.getAdvice()));
    for (Object each : interceptors) {
      if (each instanceof CacheAspectSupport aspect && !(each instanceof TxCacheInterceptor)) {
        restrict(aspect);
      }
    }
    if (ClassUtils.isPresent("javax.cache.annotation.CacheResult", null)
        && ClassUtils.isPresent("org.springframework.cache.jcache.JCacheCache", null)) {
      new Jsr107().restrictAll(beans);
    }
    return causes;
  }

  /** Undoes the restrictions, because AspectJ's aspects outlive the application context. */
  void restoreAll() {
    undo.forEach(Runnable::run);
  }

  private void restrict(CacheAspectSupport aspect) {
    CacheOperationSource source = aspect.getCacheOperationSource();
    if (source == null) {
      return;
    }
    aspect.setCacheOperationSource(
        (method, type) -> allowed(source.getCacheOperations(method, type)));
    undo.add(() -> aspect.setCacheOperationSource(source));
    String type = aspect.getClass().getName();
    causes.add(
        type.startsWith("org.springframework.cache.aspectj.")
            ? "@Cacheable in AspectJ mode. Use @EnableCaching's default mode, PROXY"
            : "@Cacheable under "
                + type
                + ", a CacheInterceptor that TxCache cannot replace. Use Spring's own, and move"
                + " what it adds to a CacheResolver, KeyGenerator or CacheErrorHandler");
  }

  private @Nullable Collection<CacheOperation> allowed(@Nullable Collection<CacheOperation> all) {
    return all == null
        ? null
        : all.stream()
            .filter(each -> !(each instanceof CacheableOperation) || admit(each.getCacheNames()))
            .toList();
  }

  /** Returns false for TxCache's caches. Reading any other is reported to the enclosing calls. */
  private boolean admit(Collection<String> caches) {
    boolean isAllowed = !selection.mayTake(caches);
    if (isAllowed) {
      ThreadState.current().requireMaxAge(Reason.OTHER_CACHE_MANAGER);
    }
    return isAllowed;
  }

  /** A class of its own, so that it is loaded only if JSR-107 is on the class path. */
  private final class Jsr107 {
    void restrictAll(ListableBeanFactory beans) {
      beans
          .getBeansOfType(JCacheAspectSupport.class, false, false)
          .values()
          .forEach(this::restrict);
    }

    private void restrict(JCacheAspectSupport aspect) {
      JCacheOperationSource source = aspect.getCacheOperationSource();
      aspect.setCacheOperationSource(
          (method, type) -> {
            JCacheOperation<?> operation = source.getCacheOperation(method, type);
            return operation != null && reads(operation) && !admit(operation.getCacheNames())
                ? null
                : operation;
          });
      undo.add(() -> aspect.setCacheOperationSource(source));
      selection.forEachMethod(
          source::isCandidateClass, (method, type) -> addCause(source, method, type));
    }

    private void addCause(JCacheOperationSource source, Method method, Class<?> type) {
      JCacheOperation<?> operation = source.getCacheOperation(method, type);
      if (operation != null && reads(operation) && selection.mayTake(operation.getCacheNames())) {
        causes.add(
            "JSR-107's @CacheResult on " + CachedMethod.name(method, type) + ". Use @Cacheable");
      }
    }

    private static boolean reads(JCacheOperation<?> operation) {
      return operation.getCacheAnnotation() instanceof CacheResult;
    }
  }
}
