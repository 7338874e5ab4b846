/** The JSON of arguments and results, on which stored requests depend. */
@NullMarked
package dev.txcache.failover.internal.json;

import org.jspecify.annotations.NullMarked;
