package dev.txcache.spring;

import dev.txcache.internal.call.Callee;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Collection;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.Flow;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CachePutOperation;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.transaction.TransactionDefinition;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/** What is fixed about one method that has caching annotations. Immutable. */
final class CachedMethod {
  private static final Set<String> ASYNCHRONOUS =
      Set.of(
          Future.class.getName(),
          CompletionStage.class.getName(),
          Flow.Publisher.class.getName(),
          "org.reactivestreams.Publisher",
          "kotlin.coroutines.Continuation",
          "kotlinx.coroutines.flow.Flow");

  final Class<?> targetClass;
  final Callee callee;

  /** Its {@code @Cacheable} operations on TxCache's caches. */
  final List<CacheableOperation> own;

  /** It also has operations that are Spring's to perform. */
  final boolean hasOthers;

  /** Another manager can answer it without running it. */
  final boolean isCachedElsewhere;

  /** Its key is its arguments, and it has no expression to evaluate. */
  final boolean isPlain;

  final boolean isAsynchronous;
  final boolean puts;

  /** Its own {@code @Transactional}, whose advice usually lies inside the cache's. */
  final @Nullable TransactionDefinition transaction;

  CachedMethod(
      Method method,
      Class<?> targetClass,
      Collection<CacheOperation> operations,
      Predicate<CacheOperation> isOwn,
      boolean hasSimpleKeys,
      @Nullable TransactionDefinition transaction) {
    List<CacheableOperation> cacheable =
        operations.stream()
            .filter(CacheableOperation.class::isInstance)
            .map(CacheableOperation.class::cast)
            .toList();
    this.targetClass = targetClass;
    this.callee = new Callee(name(method, targetClass));
    this.own = cacheable.stream().filter(isOwn).toList();
    this.hasOthers = own.size() < operations.size();
    this.isCachedElsewhere = own.size() < cacheable.size();
    this.isPlain = hasSimpleKeys && own.stream().allMatch(CachedMethod::hasNoExpression);
    this.isAsynchronous =
        Stream.concat(Stream.of(method.getReturnType()), lastParameter(method))
            .flatMap(
                type ->
                    ClassUtils.getAllInterfacesForClassAsSet(type).stream()
                        .flatMap(CachedMethod::withSupertypes))
            .anyMatch(type -> ASYNCHRONOUS.contains(type.getName()));
    this.puts = operations.stream().anyMatch(CachePutOperation.class::isInstance);
    this.transaction = transaction;
  }

  static String name(Method method, Class<?> targetClass) {
    return targetClass.getSimpleName() + "." + method.getName();
  }

  private static boolean hasNoExpression(CacheableOperation operation) {
    return Stream.of(
            operation.getKey(),
            operation.getKeyGenerator(),
            operation.getCondition(),
            operation.getUnless())
        .noneMatch(StringUtils::hasText);
  }

  /** Where a Kotlin suspending function has its continuation. */
  private static Stream<Class<?>> lastParameter(Method method) {
    return Arrays.stream(method.getParameterTypes())
        .skip(Math.max(0, method.getParameterCount() - 1));
  }

  private static Stream<Class<?>> withSupertypes(Class<?> type) {
    return Stream.concat(
        Stream.of(type), Arrays.stream(type.getInterfaces()).flatMap(CachedMethod::withSupertypes));
  }
}
