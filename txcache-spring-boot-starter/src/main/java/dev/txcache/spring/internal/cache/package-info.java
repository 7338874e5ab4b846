/**
 * Spring's caching annotations and interfaces, on TxCache's engine. Not public API.
 *
 * <p>Start at {@code TxCacheInterceptor} for a {@code @Cacheable} call, at {@code CacheTakeover}
 * for how a provider's caches become TxCache's, and at {@code NamedCache} for puts and evictions.
 */
@NullMarked
package dev.txcache.spring.internal.cache;

import org.jspecify.annotations.NullMarked;
