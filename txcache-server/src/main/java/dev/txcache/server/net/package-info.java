/** The cache protocol and the HTTP port, on Netty. Not public API. */
@NullMarked
package dev.txcache.server.net;

import org.jspecify.annotations.NullMarked;
