/** Entries as the shared tier holds and carries them. Not public API. */
@NullMarked
package dev.txcache.internal.share;

import org.jspecify.annotations.NullMarked;
