/** Spring's caching annotations and interfaces, on TxCache's engine. Not public API. */
@NullMarked
package dev.txcache.spring.internal.cache;

import org.jspecify.annotations.NullMarked;
