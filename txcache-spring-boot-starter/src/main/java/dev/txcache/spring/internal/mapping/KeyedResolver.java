package dev.txcache.spring.internal.mapping;

import static java.util.Objects.requireNonNull;

import dev.txcache.spring.internal.security.KeyedReads;
import java.util.Map;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.hibernate.engine.spi.FilterDefinition;
import org.hibernate.resource.beans.spi.ManagedBean;
import org.springframework.beans.DirectFieldAccessor;

/**
 * Wraps the resolver of a filter's parameter. While the parameter's value is in the key, the
 * resolver's reads of the security context do not tie the entry to one user.
 *
 * <p>Setting that value on a miss's session would be simpler, but the method's queries would then
 * miss any change that the method makes to the resolver's inputs.
 */
record KeyedResolver(ManagedBean<Supplier<?>> resolver, BooleanSupplier isInKey)
    implements ManagedBean<Supplier<?>> {
  /** Hibernate has no way to replace a resolver but through this field. */
  @SuppressWarnings("unchecked")
  static void install(FilterDefinition filter, BooleanSupplier isInKey) {
    Object resolvers = new DirectFieldAccessor(filter).getPropertyValue("parameterResolverMap");
    ((Map<String, ManagedBean<Supplier<?>>>) requireNonNull(resolvers))
        .replaceAll((parameter, resolver) -> new KeyedResolver(resolver, isInKey));
  }

  @Override
  public Class<Supplier<?>> getBeanClass() {
    return resolver.getBeanClass();
  }

  @Override
  public Supplier<?> getBeanInstance() {
    Supplier<?> instance = resolver.getBeanInstance();
    return () -> isInKey.getAsBoolean() ? KeyedReads.during(instance) : instance.get();
  }
}
