/** Cacheable calls, their frames and their transactions. Not public API. */
@NullMarked
package dev.txcache.internal.call;

import org.jspecify.annotations.NullMarked;
