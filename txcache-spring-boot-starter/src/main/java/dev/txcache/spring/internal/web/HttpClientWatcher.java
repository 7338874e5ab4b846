package dev.txcache.spring.internal.web;

import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Set;
import java.util.WeakHashMap;
import org.springframework.beans.factory.config.BeanPostProcessor;
import org.springframework.util.ClassUtils;
import org.springframework.util.ReflectionUtils;

/**
 * Finds HTTP clients and their builders, as beans or in the fields of the application's beans, and
 * makes them report each request to the running cacheable calls. Thread-safe.
 */
public final class HttpClientWatcher implements BeanPostProcessor {
  private static final boolean HAS_WEB_CLIENT =
      ClassUtils.isPresent(
          "org.springframework.web.reactive.function.client.WebClient",
          HttpClientWatcher.class.getClassLoader());

  /** A client that is injected into many beans is watched once. */
  private final Set<Object> watched =
      Collections.synchronizedSet(Collections.newSetFromMap(new WeakHashMap<>()));

  @Override
  public Object postProcessAfterInitialization(Object bean, String name) {
    for (Class<?> type = bean.getClass(); type != null; type = type.getSuperclass()) {
      if (type.getClassLoader() != null && !type.getName().startsWith("org.springframework.")) {
        watchFields(bean, type);
      }
    }
    return watch(bean);
  }

  private void watchFields(Object bean, Class<?> type) {
    try {
      ReflectionUtils.doWithLocalFields(type, field -> watchField(bean, field));
    } catch (IllegalStateException e) {
      // A library's class can have fields of types that are missing, and still work.
      if (!(e.getCause() instanceof LinkageError)) {
        throw e;
      }
    }
  }

  /** Most clients are immutable, so one in a field that cannot be set stays unseen. */
  private void watchField(Object bean, Field field) throws IllegalAccessException {
    Object value = field.trySetAccessible() ? field.get(bean) : null;
    if (value == null) {
      return;
    }
    Object replacement = watch(value);
    boolean isFixed =
        field.getDeclaringClass().isRecord()
            || field.getDeclaringClass().isHidden()
            || (Modifier.isStatic(field.getModifiers()) && Modifier.isFinal(field.getModifiers()));
    if (replacement != value && !isFixed) {
      field.set(bean, replacement);
    }
  }

  /** Returns the argument, or a watched copy if it is an immutable client not yet watched. */
  private Object watch(Object candidate) {
    HttpClients.watchIfInterface(candidate);
    boolean isBlocking = HttpClients.isClientOrBuilder(candidate);
    if (!(isBlocking || (HAS_WEB_CLIENT && WebClients.isClientOrBuilder(candidate)))
        || watched.contains(candidate)) {
      return candidate;
    }
    Object result = isBlocking ? HttpClients.watch(candidate) : WebClients.watch(candidate);
    watched.add(result);
    return result;
  }
}
