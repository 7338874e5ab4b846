/** Metrics and health. Not public API. */
@NullMarked
package dev.txcache.server.observe;

import org.jspecify.annotations.NullMarked;
