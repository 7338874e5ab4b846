/** Tags, and a bounded memory of when each changed. Not public API. */
@NullMarked
package dev.txcache.internal.log;

import org.jspecify.annotations.NullMarked;
