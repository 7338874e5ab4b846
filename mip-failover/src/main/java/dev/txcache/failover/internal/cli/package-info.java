/** The command line, for operators. */
@NullMarked
package dev.txcache.failover.internal.cli;

import org.jspecify.annotations.NullMarked;
