/** The HTTP side of a Spring MVC handler that runs exactly once. */
@NullMarked
package dev.txcache.failover.internal.web;

import org.jspecify.annotations.NullMarked;
