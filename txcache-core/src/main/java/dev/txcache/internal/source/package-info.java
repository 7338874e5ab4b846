/** The two interfaces behind which a database gives pins, changes and read sets. Not public API. */
@NullMarked
package dev.txcache.internal.source;

import org.jspecify.annotations.NullMarked;
