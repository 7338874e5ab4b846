package dev.txcache.spring.internal.cache;

import com.github.benmanes.caffeine.cache.Caffeine;
import java.lang.reflect.Modifier;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.FactoryBean;
import org.springframework.beans.factory.config.ConfigurableListableBeanFactory;
import org.springframework.util.ReflectionUtils;

/**
 * Names the objects that have cacheable methods. Two of one class can hold different data sources
 * or tenants, so they must not share entries. Thread-safe.
 */
final class BeanIdentities {
  private final ConfigurableListableBeanFactory beans;
  private final Map<Object, String> singletons = byIdentity();
  private final Map<Object, String> others = byIdentity();

  BeanIdentities(ConfigurableListableBeanFactory beans) {
    this.beans = beans;
  }

  /** Returns a map that compares its keys by identity, and does not keep them alive. */
  static <V> Map<Object, V> byIdentity() {
    return Caffeine.newBuilder().weakKeys().executor(Runnable::run).<Object, V>build().asMap();
  }

  /** Records the name of a new bean, or of a factory bean's product, if that is a singleton. */
  void onBean(Object bean, String name) {
    if (beans.containsBeanDefinition(name)
        && beans.getMergedBeanDefinition(name).isSingleton()
        && !(bean instanceof FactoryBean)
        && !isOneOfManyProducts(name)) {
      singletons.put(bean, name);
    }
  }

  private boolean isOneOfManyProducts(String name) {
    // Asking for a bean that is still being created would create an early reference to it.
    return beans.containsSingleton(name)
        && beans.getSingleton(name) instanceof FactoryBean<?> factory
        && !factory.isSingleton();
  }

  /** Returns the name, equal on all nodes, of a singleton or of a proxy's singleton, else null. */
  @Nullable String singletonName(@Nullable Object bean) {
    for (Object each = bean; each != null; each = AopProxyUtils.getSingletonTarget(each)) {
      String name = singletons.get(each);
      if (name != null) {
        return name;
      }
    }
    return null;
  }

  /**
   * Returns the identity of a prototype, a scoped bean or an object that is no bean. Objects whose
   * fields hold only the same singletons get equal identities. Any other gets a random one.
   */
  String ofInstance(Object instance) {
    return others.computeIfAbsent(instance, this::describe);
  }

  private String describe(Object instance) {
    List<@Nullable String> held = new ArrayList<>();
    ReflectionUtils.doWithFields(
        instance.getClass(),
        field -> held.add(field.trySetAccessible() ? singletonName(field.get(instance)) : null),
        field -> !Modifier.isStatic(field.getModifiers()));
    return held.isEmpty() || held.contains(null) ? UUID.randomUUID().toString() : held.toString();
  }
}
