/** Metrics and health. Not public API. */
@NullMarked
package dev.txcache.server.internal.observe;

import org.jspecify.annotations.NullMarked;
