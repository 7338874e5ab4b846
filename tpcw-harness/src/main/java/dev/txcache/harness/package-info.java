/** The command line of the demo and the benchmarks. */
@NullMarked
package dev.txcache.harness;

import org.jspecify.annotations.NullMarked;
