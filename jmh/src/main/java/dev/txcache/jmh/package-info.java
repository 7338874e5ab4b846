/**
 * The microbenchmarks. Each class holds one path and its peers, and {@link dev.txcache.jmh.Suite}
 * runs and judges them.
 */
@NullMarked
package dev.txcache.jmh;

import org.jspecify.annotations.NullMarked;
