/** Carrying freshness tokens over HTTP. Not public API. */
@NullMarked
package dev.txcache.spring.internal.web;

import org.jspecify.annotations.NullMarked;
