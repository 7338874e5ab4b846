package dev.txcache.spring.internal.cache;

import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.Collection;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.cache.CacheManager;
import org.springframework.cache.interceptor.CacheOperation;
import org.springframework.cache.interceptor.CacheOperationSource;
import org.springframework.cache.interceptor.CacheableOperation;
import org.springframework.util.ClassUtils;
import org.springframework.util.function.SingletonSupplier;

/** Decides which caches TxCache takes, and which stay with the application's provider. */
public final class CacheSelection {
  private static final String EVERY_CACHE = "*";

  /** A {@code @Cacheable} method of some bean, whether or not it has been called. */
  public record Declared(String method, String cache, boolean isTaken) {}

  /** The names in {@code txcache.caches}, without "*". */
  final Set<String> claimed;

  /** Whether that property has "*", which also takes the caches that only a resolver knows. */
  final boolean claimsAll;

  private final ListableBeanFactory beans;
  private final BeanIdentities identities;

  /** The bean name of the {@link DefaultManager}, all of whose caches are taken, or null. */
  private final @Nullable String defaultManager;

  private final Supplier<Set<Declared>> declared = SingletonSupplier.of(this::findDeclared);
  private final Supplier<Set<String>> declaredCaches = SingletonSupplier.of(this::findCaches);

  CacheSelection(
      ListableBeanFactory beans,
      BeanIdentities identities,
      Set<String> claimed,
      @Nullable String defaultManager) {
    this.beans = beans;
    this.identities = identities;
    this.claimsAll = claimed.contains(EVERY_CACHE);
    this.claimed = new TreeSet<>(claimed);
    this.claimed.remove(EVERY_CACHE);
    this.defaultManager = defaultManager;
  }

  boolean takesAny() {
    return takesAll() || !claimed.isEmpty();
  }

  /** Returns whether TxCache takes every cache of the application's managers. */
  boolean takesAll() {
    return claimsAll || defaultManager != null;
  }

  /** The manager is null for a cache that a {@code CacheResolver} has found. */
  boolean takes(String cache, @Nullable CacheManager manager) {
    return claimsAll
        || claimed.contains(cache)
        || (defaultManager != null && defaultManager.equals(identities.singletonName(manager)));
  }

  /** Returns whether an annotation with these names may be given one of TxCache's caches. */
  boolean mayTake(Collection<String> names) {
    return takesAll()
        || names.stream().anyMatch(claimed::contains)
        || (names.isEmpty() && takesAny());
  }

  boolean mayDeriveFromClaimed(String cache) {
    return claimed.stream().anyMatch(cache::contains);
  }

  /** Returns whether a {@code @Cacheable} method names this cache, or a part of its name. */
  boolean hasMethods(String cache) {
    return declaredCaches().stream().anyMatch(cache::contains);
  }

  Set<String> declaredCaches() {
    return declaredCaches.get();
  }

  public Set<Declared> declared() {
    return declared.get();
  }

  private Set<String> findCaches() {
    Set<String> names = new TreeSet<>();
    declared().forEach(each -> names.addAll(List.of(each.cache.split(",", -1))));
    return names;
  }

  private Set<Declared> findDeclared() {
    Set<Declared> found = new LinkedHashSet<>();
    for (CacheOperationSource source : beans.getBeansOfType(CacheOperationSource.class).values()) {
      forEachMethod(
          source::isCandidateClass,
          (method, owner) -> {
            Collection<CacheOperation> operations = source.getCacheOperations(method, owner);
            for (CacheOperation operation :
                operations == null ? List.<CacheOperation>of() : operations) {
              if (operation instanceof CacheableOperation) {
                Set<String> names = operation.getCacheNames();
                found.add(
                    new Declared(
                        CachedMethod.name(method, owner), String.join(",", names), mayTake(names)));
              }
            }
          });
    }
    return found;
  }

  /** Visits the public methods of the beans, with the class or interface that has each. */
  void forEachMethod(Predicate<Class<?>> isCandidate, BiConsumer<Method, Class<?>> visitor) {
    for (String bean : beans.getBeanDefinitionNames()) {
      Class<?> found = beans.getType(bean, false);
      Class<?> type = found == null ? null : ClassUtils.getUserClass(found);
      if (type != null && isCandidate.test(type)) {
        for (Class<?> owner :
            Proxy.isProxyClass(type) ? type.getInterfaces() : new Class<?>[] {type}) {
          for (Method method : owner.getMethods()) {
            visitor.accept(method, owner);
          }
        }
      }
    }
  }
}
