/** The source that the txcache extension serves. Not public API. */
@NullMarked
package dev.txcache.internal.source.extension;

import org.jspecify.annotations.NullMarked;
