package dev.txcache.failover.spring;

import java.lang.ref.Reference;
import java.lang.ref.ReferenceQueue;
import java.lang.ref.WeakReference;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.springframework.aop.framework.AopProxyUtils;
import org.springframework.beans.factory.BeanFactory;
import org.springframework.beans.factory.config.InstantiationAwareBeanPostProcessor;
import org.springframework.core.PriorityOrdered;

/**
 * Remembers each bean's name, which Spring does not tell an advice. It sees a bean before that is
 * proxied, and holds it weakly, since a prototype's instances come and go. Thread-safe.
 */
final class BeanNames implements InstantiationAwareBeanPostProcessor, PriorityOrdered {
  /** Compares beans by identity, because two beans can be equal. */
  private static final class Key extends WeakReference<Object> {
    private final int hash;

    Key(Object bean, @Nullable ReferenceQueue<Object> queue) {
      super(bean, queue);
      hash = System.identityHashCode(bean);
    }

    @Override
    public boolean equals(@Nullable Object other) {
      Object bean = get();
      return other == this || (bean != null && other instanceof Key key && key.refersTo(bean));
    }

    @Override
    public int hashCode() {
      return hash;
    }
  }

  private final BeanFactory beans;
  private final Map<Reference<?>, String> names = new ConcurrentHashMap<>();
  private final ReferenceQueue<Object> collected = new ReferenceQueue<>();

  BeanNames(BeanFactory beans) {
    this.beans = beans;
  }

  /** Returns a name that is the same on every node, or the empty string if it is not a bean. */
  String of(Object target) {
    for (Object bean = target; bean != null; bean = AopProxyUtils.getSingletonTarget(bean)) {
      String name = names.get(new Key(bean, null));
      if (name != null) {
        // The name that Spring makes up for an inner bean ends in an identity hash.
        int suffix = name.indexOf('#');
        return suffix < 0 || beans.containsBean(name) ? name : name.substring(0, suffix);
      }
    }
    return "";
  }

  /** In a cycle of dependencies, a bean can be called before it has been initialized. */
  @Override
  public boolean postProcessAfterInstantiation(Object bean, String name) {
    remember(bean, name);
    return true;
  }

  /** A factory bean's product passes through this callback only. */
  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    remember(bean, name);
    return bean;
  }

  private void remember(Object bean, String name) {
    for (Reference<?> gone = collected.poll(); gone != null; gone = collected.poll()) {
      names.remove(gone);
    }
    names.putIfAbsent(new Key(bean, collected), name);
  }

  @Override
  public int getOrder() {
    return LOWEST_PRECEDENCE;
  }
}
