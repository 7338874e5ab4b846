/** Following the database: eras, pins, freshness and leases. Not public API. */
@NullMarked
package dev.txcache.internal.feed;

import org.jspecify.annotations.NullMarked;
