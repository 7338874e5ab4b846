/** The names and the rule that all coordinators share. Nothing here does I/O. */
@NullMarked
package dev.txcache.failover.internal.protocol;

import org.jspecify.annotations.NullMarked;
