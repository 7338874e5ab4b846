package dev.txcache.spring;

import org.springframework.cache.support.NoOpCacheManager;

/**
 * The manager of an application that has no other. It stores nothing itself: {@link
 * TxCacheInterceptor} takes the methods that resolve to it, and evictions and puts are harmless.
 */
final class TxCacheManager extends NoOpCacheManager {}
