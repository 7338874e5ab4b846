package dev.txcache.spring.internal.cache;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CachePutOperation;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.core.KotlinDetector;
import org.springframework.util.StringUtils;

/** What is fixed about one method that has caching annotations. Immutable. */
final class CachedMethod {
  private static final Set<String> ASYNCHRONOUS =
      Set.of(
          Future.class.getName(),
          CompletionStage.class.getName(),
          Flow.Publisher.class.getName(),
          "org.reactivestreams.Publisher",
          "kotlinx.coroutines.flow.Flow");

  /**
   * A {@code @Cacheable} operation on TxCache's caches.
   *
   * @param isPlain whether its key is the arguments, and it has no expression to evaluate
   */
  record Own(CacheableOperation operation, Site site, boolean isPlain) {}

  final Class<?> targetClass;
  final List<Own> own;

  /** It also has operations that are Spring's to perform. */
  final boolean hasOthers;

  /** Another manager can answer it without running it. */
  final boolean isCachedElsewhere;

  final boolean isAsynchronous;
  final boolean puts;

  CachedMethod(
      Method method, Class<?> targetClass, Collection<CacheOperation> operations, List<Own> own) {
    this.targetClass = targetClass;
    this.own = own;
    this.hasOthers = own.size() < operations.size();
    this.isCachedElsewhere =
        own.size() < operations.stream().filter(CacheableOperation.class::isInstance).count();
    this.isAsynchronous =
        isAsynchronous(method.getReturnType()) || KotlinDetector.isSuspendingFunction(method);
    this.puts = operations.stream().anyMatch(CachePutOperation.class::isInstance);
  }

  /** A method that the class does not implement is one of a repository, or of another proxy. */
  static String name(Method method, Class<?> targetClass) {
    Class<?> owner =
        method.getDeclaringClass().isAssignableFrom(targetClass) && !Proxy.isProxyClass(targetClass)
            ? targetClass
            : method.getDeclaringClass();
    return owner.getSimpleName() + "." + method.getName();
  }

  static boolean hasNoExpression(CacheableOperation operation) {
    return Stream.of(
            operation.getKey(),
            operation.getKeyGenerator(),
            operation.getCondition(),
            operation.getUnless())
        .noneMatch(StringUtils::hasText);
  }

  private static boolean isAsynchronous(@Nullable Class<?> type) {
    return type != null
        && (ASYNCHRONOUS.contains(type.getName())
            || isAsynchronous(type.getSuperclass())
            || Arrays.stream(type.getInterfaces()).anyMatch(CachedMethod::isAsynchronous));
  }
}
