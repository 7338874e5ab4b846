/** The demo and the benchmarks. Each has a process of its own. */
@NullMarked
package dev.txcache.harness.experiments;

import org.jspecify.annotations.NullMarked;
