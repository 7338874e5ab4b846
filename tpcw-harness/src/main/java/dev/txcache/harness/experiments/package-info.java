/**
 * The demo and the benchmarks. Each runs its contenders in turn, round after round, in one process.
 */
@NullMarked
package dev.txcache.harness.experiments;

import org.jspecify.annotations.NullMarked;
