/** Experiments on one kind of call. */
@NullMarked
package dev.txcache.harness.experiments.calls;

import org.jspecify.annotations.NullMarked;
