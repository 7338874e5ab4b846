/** Wrapping the application's data sources. Not public API. */
@NullMarked
package dev.txcache.spring.internal.source;

import org.jspecify.annotations.NullMarked;
