/** The cache protocol and the HTTP port, on Netty. Not public API. */
@NullMarked
package dev.txcache.server.internal.net;

import org.jspecify.annotations.NullMarked;
