/** Sees a method read Spring Security's context, and tells its callers apart. Not public API. */
@NullMarked
package dev.txcache.spring.internal.security;

import org.jspecify.annotations.NullMarked;
