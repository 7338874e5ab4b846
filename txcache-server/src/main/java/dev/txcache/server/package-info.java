/** The cache server's command line, and its start and end. Not public API. */
@NullMarked
package dev.txcache.server;

import org.jspecify.annotations.NullMarked;
