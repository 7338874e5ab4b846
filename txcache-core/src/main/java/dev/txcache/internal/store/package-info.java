/** Entries and the near cache that holds them. Not public API. */
@NullMarked
package dev.txcache.internal.store;

import org.jspecify.annotations.NullMarked;
