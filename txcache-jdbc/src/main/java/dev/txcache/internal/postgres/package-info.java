/** What the extension and the driver say to each other. Not public API. */
@NullMarked
package dev.txcache.internal.postgres;

import org.jspecify.annotations.NullMarked;
