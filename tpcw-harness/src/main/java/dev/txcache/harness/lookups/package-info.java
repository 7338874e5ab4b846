/** Cache servers of three makes, under one load of lookups. */
@NullMarked
package dev.txcache.harness.lookups;

import org.jspecify.annotations.NullMarked;
