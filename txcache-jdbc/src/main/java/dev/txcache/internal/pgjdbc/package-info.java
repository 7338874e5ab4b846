/** What sessions and sources both need of pgjdbc. Not public API. */
@NullMarked
package dev.txcache.internal.pgjdbc;

import org.jspecify.annotations.NullMarked;
