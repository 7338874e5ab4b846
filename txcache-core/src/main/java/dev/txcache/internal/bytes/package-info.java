/** Reading and writing the pieces of binary formats. Not public API. */
@NullMarked
package dev.txcache.internal.bytes;

import org.jspecify.annotations.NullMarked;
