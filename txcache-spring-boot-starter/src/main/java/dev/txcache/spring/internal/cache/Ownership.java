package dev.txcache.spring.internal.cache;

import static java.util.Objects.requireNonNull;

import java.lang.System.Logger.Level;
import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.Collections;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.interceptor.AbstractCacheResolver;
import org.springframework.cache.interceptor.CacheAspectSupport;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.util.ClassUtils;
import org.springframework.util.StringUtils;

/**
 * Decides which caching operations are TxCache's, and which stay with the application's manager.
 */
public final class Ownership {
  private static final System.Logger LOG = System.getLogger("dev.txcache");

  /** A {@code @Cacheable} method of some bean, whether or not it has been called. */
  public record Declared(String method, String cache, boolean isOwn) {}

  private final ListableBeanFactory beans;
  private final CacheAspectSupport aspect;
  private final Set<String> claimed;

  Ownership(ListableBeanFactory beans, CacheAspectSupport aspect, Set<String> claimed) {
    this.beans = beans;
    this.aspect = aspect;
    this.claimed = claimed;
  }

  /** One claimed name is enough: under the other manager, that cache would have no evictions. */
  boolean isOwn(CacheOperation operation) {
    if (!Collections.disjoint(claimed, operation.getCacheNames())) {
      return true;
    }
    if (StringUtils.hasText(operation.getCacheManager())) {
      return beans.isTypeMatch(operation.getCacheManager(), TxCacheManager.class);
    }
    return !StringUtils.hasText(operation.getCacheResolver()) && ownsAll();
  }

  boolean isClaimed(String cache) {
    return claimed.contains(cache);
  }

  boolean ownsAny() {
    return ownsAll() || !claimed.isEmpty();
  }

  private boolean ownsAll() {
    return aspect.getCacheResolver() instanceof AbstractCacheResolver resolver
        && resolver.getCacheManager() instanceof TxCacheManager;
  }

  void announce(Set<String> cachesWithMaxAge) {
    if (ownsAny()) {
      LOG.log(Level.INFO, "TxCache takes {0}", ownsAll() ? "all caches" : "the caches " + claimed);
    } else {
      LOG.log(
          Level.WARNING,
          "TxCache takes no cache, because the application has a cache manager of its own."
              + " Name the caches that it should take in txcache.caches");
    }
    Set<String> unknown = new TreeSet<>(claimed);
    unknown.addAll(cachesWithMaxAge);
    if (!unknown.isEmpty()) {
      declared()
          .forEach(method -> unknown.removeAll(StringUtils.commaDelimitedListToSet(method.cache)));
    }
    if (!unknown.isEmpty()) {
      LOG.log(
          Level.WARNING,
          "The txcache properties name caches that no @Cacheable uses: {0}",
          unknown);
    }
  }

  public List<Declared> declared() {
    CacheOperationSource source = requireNonNull(aspect.getCacheOperationSource());
    Set<Declared> declared = new LinkedHashSet<>();
    for (String bean : beans.getBeanDefinitionNames()) {
      Class<?> type = beans.getType(bean, false);
      if (type != null && source.isCandidateClass(ClassUtils.getUserClass(type))) {
        addDeclared(source, ClassUtils.getUserClass(type), declared);
      }
    }
    return List.copyOf(declared);
  }

  private void addDeclared(CacheOperationSource source, Class<?> type, Set<Declared> declared) {
    List<Class<?>> owners =
        Proxy.isProxyClass(type) ? List.of(type.getInterfaces()) : List.of(type);
    for (Class<?> owner : owners) {
      for (Method method : owner.getMethods()) {
        Collection<CacheOperation> operations = source.getCacheOperations(method, owner);
        for (CacheOperation operation :
            operations == null ? List.<CacheOperation>of() : operations) {
          if (operation instanceof CacheableOperation) {
            declared.add(
                new Declared(
                    CachedMethod.name(method, owner),
                    String.join(",", operation.getCacheNames()),
                    isOwn(operation)));
          }
        }
      }
    }
  }
}
