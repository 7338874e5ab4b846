/** Experiments on the bookstore and the auction site. */
@NullMarked
package dev.txcache.harness.experiments.applications;

import org.jspecify.annotations.NullMarked;
