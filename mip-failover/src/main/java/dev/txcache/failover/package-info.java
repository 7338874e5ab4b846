/** Runs a request exactly once across crashes. See {@link dev.txcache.failover.Coordinator}. */
@NullMarked
package dev.txcache.failover;

import org.jspecify.annotations.NullMarked;
