/** The experiment on exactly-once requests over two sites. */
@NullMarked
package dev.txcache.harness.experiments.failover;

import org.jspecify.annotations.NullMarked;
