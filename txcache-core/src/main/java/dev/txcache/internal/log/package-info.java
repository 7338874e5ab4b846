/** Tags, and a bounded log of the pins at which each changed. Not public API. */
@NullMarked
package dev.txcache.internal.log;

import org.jspecify.annotations.NullMarked;
