/** A cached call, and the transaction that it belongs to. Not public API. */
@NullMarked
package dev.txcache.internal.call;

import org.jspecify.annotations.NullMarked;
