/** The experiments that try to break TxCache, by faults and by time. */
@NullMarked
package dev.txcache.harness.experiments.proof;

import org.jspecify.annotations.NullMarked;
