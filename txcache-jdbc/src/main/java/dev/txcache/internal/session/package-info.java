/** A connection's transaction, and the pool that it borrows from. Not public API. */
@NullMarked
package dev.txcache.internal.session;

import org.jspecify.annotations.NullMarked;
