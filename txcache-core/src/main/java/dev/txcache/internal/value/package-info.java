/** Encodes arguments as keys, and copies and serializes results. Not public API. */
@NullMarked
package dev.txcache.internal.value;

import org.jspecify.annotations.NullMarked;
