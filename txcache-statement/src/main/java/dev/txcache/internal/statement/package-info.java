/** Statements as values, for the driver and for mip-failover. Not public API. */
@NullMarked
package dev.txcache.internal.statement;

import org.jspecify.annotations.NullMarked;
