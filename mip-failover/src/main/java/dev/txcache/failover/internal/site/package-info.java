/** The SQL of the protocol, and the connections that carry it. */
@NullMarked
package dev.txcache.failover.internal.site;

import org.jspecify.annotations.NullMarked;
