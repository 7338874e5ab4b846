/** The entries of each database, kept valid by its feed. Not public API. */
@NullMarked
package dev.txcache.server.internal.store;

import org.jspecify.annotations.NullMarked;
