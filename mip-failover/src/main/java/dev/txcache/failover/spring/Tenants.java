package dev.txcache.failover.spring;

import dev.txcache.TenantScope;
import dev.txcache.failover.internal.json.ArgumentJson;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.springframework.beans.factory.ListableBeanFactory;
import org.springframework.util.ClassUtils;

/**
 * Asks for the current tenant wherever the application has declared one: to Hibernate, or to
 * TxCache.
 */
final class Tenants {
  private static final boolean HAS_TXCACHE =
      ClassUtils.isPresent("dev.txcache.TenantScope", Tenants.class.getClassLoader());

  private final List<Supplier<?>> sources;

  Tenants(ListableBeanFactory beans, List<Supplier<?>> ofHibernate) {
    sources = new ArrayList<>(ofHibernate);
    if (HAS_TXCACHE) {
      beans.getBeanProvider(TenantScope.class).ifAvailable(scope -> sources.add(scope::current));
    }
  }

  /** Returns an empty text if none is declared. Stored fingerprints depend on every byte. */
  String current() {
    return sources.isEmpty() ? "" : ArgumentJson.write(sources.stream().map(Tenants::ask).toList());
  }

  /** A thread may have no tenant, and a method that needs one then fails by itself. */
  private static @Nullable Object ask(Supplier<?> source) {
    try {
      return source.get();
    } catch (RuntimeException e) {
      return null;
    }
  }
}
