/** Applying load and measuring it, whatever the workload. */
@NullMarked
package dev.txcache.harness.engine;

import org.jspecify.annotations.NullMarked;
