/** Buy Confirm over two databases, for the fail-over benchmark. */
@NullMarked
package dev.txcache.harness.sites;

import org.jspecify.annotations.NullMarked;
